! Other procedures take the pointer's argument too, but it cannot stand for them: they are elemental, or have other ranks.
module sums
  implicit none
contains
  pure integer function total(x)
    !$acc routine seq
    integer, intent(in) :: x(:)
    total = sum(x)
  end function
  elemental integer function twice(x)
    !$acc routine seq
    integer, intent(in) :: x
    twice = 2 * x
  end function
  pure integer function corner(x)
    !$acc routine seq
    integer, intent(in) :: x(:, :)
    corner = x(1, 1)
  end function
end module

program main
  use sums
  implicit none
  procedure(total), pointer :: measure
  integer :: a(4, 50), b(50), i
  a = reshape([(i, i = 1, 200)], shape(a))
  measure => total
  !$acc parallel loop
  do i = 1, 50 ! PARALLEL
    b(i) = twice(i) + measure(a(:, i))
  end do
  print *, sum(b), corner(a)
end program
