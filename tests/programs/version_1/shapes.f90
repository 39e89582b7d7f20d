module shapes
  implicit none
  integer, parameter :: sides = 4
  type point
    integer :: x
  end type
  type box
    type(point) :: corner
  end type
  type(box) :: unit_box = box(point(3))
contains
  integer function perimeter(length)
    integer, intent(in) :: length
    perimeter = sides * length + unit_box%corner%x
  end function
end module
