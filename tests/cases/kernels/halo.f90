! Threads start before the first column, to line their stores up with memory.
program halo
  implicit none
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: change
  integer :: i, j, n, m
  do n = 257, 261, 2
    m = 11
    allocate(u(n, m), v(n, m))
    u = reshape([(mod(i * i, 19), i = 1, n * m)], [n, m])
    v = -1
    change = 0
    !$acc kernels
    do j = 2, m - 1
      do i = 3, n - 2 ! PARALLEL
        v(i, j) = u(i - 2, j) + u(i + 2, j) + u(i, j - 1) + u(i, j + 1) - u(i, j)
        change = change + abs(v(i, j))
      end do
    end do
    do j = 2, m - 1
      do i = 2, n - 1 ! PARALLEL
        u(i, j) = v(i, j - 1) + v(i, j) + v(i, j + 1)
      end do
    end do
    !$acc end kernels
    print '(3f12.0)', change, sum(v), sum(u)
    deallocate(u, v)
  end do
end
