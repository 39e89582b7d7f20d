module frames
  use shapes
  type, extends(square) :: frame
    integer :: hole = 2
  contains
    procedure :: area => frame_area
  end type
contains
  pure integer function frame_area(self)
    class(frame), intent(in) :: self
    frame_area = self%side**2 - self%hole**2
  end function
end module

program main
  use frames
  call show(square())
  call show(frame())
end program
