! The main program's own array, whose elements are longer than those of its declared type.
module shapes
  type :: base
    real :: a = 1
  end type
  type, extends(base) :: wide
    real :: b = 5
  end type
end module

program main
  use shapes
  class(base), allocatable :: items(:)
  allocate(wide :: items(9))
  !$acc parallel loop
  do i = 1, 9 ! PARALLEL
    items(i)%a = items(i)%a + i
  end do
  print *, items(1)%a, items(9)%a
end program
