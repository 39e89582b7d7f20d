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
    !$acc kernels
    areas = any%area()
    !$acc end kernels
  end subroutine
end module
end
