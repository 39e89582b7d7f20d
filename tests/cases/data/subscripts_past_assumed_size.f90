! The same for an assumed-size array, whose section is all that tells its length.
subroutine move(n, from, x, y)
  integer :: n, from(n), i
  real :: x(*), y(*)
  !$acc parallel loop copyin(x(1:n/2)) copy(y(3:n-9))
  do i = 1, n ! PARALLEL
    y(from(i)) = y(from(i)) + 2 * x(n + 1 - from(i))
  end do
end subroutine

program main
  integer :: from(200), i
  real :: x(200), y(200)
  from = [(mod(7 * i, 200) + 1, i = 1, 200)]
  x = [(i, i = 1, 200)]
  y = 1
  call move(200, from, x, y)
  print *, sum(y * x)
end program
