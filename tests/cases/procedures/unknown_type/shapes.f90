module shapes
  type square
    integer :: side = 3
  contains
    procedure :: area
  end type
contains
  pure integer function area(self)
    class(square), intent(in) :: self
    area = self%side**2
  end function
  subroutine show(any)
    class(square) :: any
    integer :: areas(10)
    associate (same => any)
      !$acc kernels
      areas = same%area()
      !$acc end kernels
    end associate
    print *, sum(areas)
  end subroutine
end module
