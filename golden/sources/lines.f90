! Tridiagonal solves along the first dimension, with a scratch row.
subroutine solve(n, m, diagonal, rhs, x)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(in) :: diagonal(n, m), rhs(n, m)
  real(8), intent(out) :: x(n, m)
  real(8) :: ratio(n)
  integer :: i, j
  !$acc parallel loop private(ratio)
  do j = 1, m
    ratio(1) = 1/diagonal(1, j)
    x(1, j) = rhs(1, j)*ratio(1)
    do i = 2, n
      ratio(i) = 1/(diagonal(i, j) - ratio(i - 1))
      x(i, j) = (rhs(i, j) + x(i - 1, j))*ratio(i)
    end do
    do i = n - 1, 1, -1
      x(i, j) = x(i, j) + ratio(i)*x(i + 1, j)
    end do
  end do
end subroutine
