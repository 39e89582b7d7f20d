program all_pairs
  implicit none
  integer, parameter :: n = 333
  real(8) :: x(n), y(n), mass(n), fx(n), fy(n), dx, dy, weight, ax, ay
  integer :: i, j
  x = [(mod(i * 37, 101), i = 1, n)]
  y = [(mod(i * 11, 47), i = 1, n)]
  mass = [(1 + mod(i, 3), i = 1, n)]
  !$acc kernels
  do i = 1, n ! PARALLEL
    ax = 0
    ay = 0
    do j = 1, n
      dx = x(j) - x(i)
      dy = y(j) - y(i)
      weight = mass(j) / sqrt(dx * dx + dy * dy + 0.5d0)
      ax = ax + weight * dx
      ay = ay + weight * dy
    end do
    fx(i) = ax
    fy(i) = ay
  end do
  !$acc end kernels
  print '(2es24.16)', sum(fx * x), sum(fy * y)
end
