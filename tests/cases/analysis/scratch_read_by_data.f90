! Whatever element the data choose, the iteration has assigned it, so the array is private.
program scratch
  implicit none
  integer, parameter :: n = 500
  integer :: i, pick(n), corner(4), b(n)
  pick = [(mod(i * i, 4) + 1, i = 1, n)]
  !$acc kernels
  do i = 1, n ! PARALLEL
    corner = [i, 2 * i, i + 7, 3]
    b(i) = corner(pick(i))
  end do
  !$acc end kernels
  print *, sum(b), corner
end program
