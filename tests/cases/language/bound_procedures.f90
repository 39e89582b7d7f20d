! Type-bound procedures: renamed, inherited, overridden, and with the object passed in each way.
module shapes
  implicit none
  type square
    real :: side
  contains
    procedure :: area => square_area, twice
    procedure, nopass :: corners
    procedure, pass(shape) :: grow
  end type
  type, extends(square) :: box
    real :: depth
  contains
    procedure :: area => box_area
  end type
contains
  pure real function square_area(self)
    class(square), intent(in) :: self
    square_area = self%side**2
  end function
  pure real function box_area(self)
    class(box), intent(in) :: self
    box_area = self%side**2 + self%side * self%depth
  end function
  pure real function twice(self)
    class(square), intent(in) :: self
    twice = 2 * self%area()
  end function
  pure integer function corners(faces)
    integer, intent(in) :: faces
    corners = 4 * faces
  end function
  pure subroutine grow(by, shape)
    real, intent(in) :: by
    class(square), intent(inout) :: shape
    shape%side = shape%side + by
  end subroutine
end module

program bound_procedures
  use shapes
  implicit none
  type(square) :: flat(50)
  type(box) :: deep(50)
  real :: areas(50)
  integer :: i
  flat = square(1)
  deep = box(2, 3)
  !$acc kernels
  do i = 1, 50 ! PARALLEL
    call flat(i)%grow(real(i))
    call deep(i)%grow(by=1.0)
    areas(i) = flat(i)%area() + 10 * deep(i)%twice() + flat(i)%twice() + deep(i)%corners(i)
  end do
  !$acc end kernels
  print *, sum(areas), sum(flat%side), sum(deep%side)
end program
