! refused: type at run time
module shapes
  type square
    real :: side
  contains
    procedure :: area
  end type
contains
  pure real function area(self)
    class(square), intent(in) :: self
    area = self%side**2
  end function
  subroutine fill(any, areas)
    class(square) :: any
    real :: areas(10)
    associate (same => any)
    !$acc kernels
    areas = same%area()
    !$acc end kernels
    end associate
  end subroutine
end module
end
