subroutine sweep(grid, smooth, m, n)
  integer, intent(in) :: m, n
  real, intent(inout) :: grid(m, n), smooth(m)
  integer :: step, i, j
  do step = 1, 10
    !$acc kernels
    do j = 2, n
      do i = 2, m
        grid(i, j) = 0.5 * (grid(i, j) + grid(i - 1, j - 1))
      end do
    end do
    do i = 2, m
      smooth(i) = 0.9 * smooth(i - 1) + grid(i, n)
      grid(i, 1) = 2 * smooth(i)
    end do
    !$acc end kernels
  end do
end subroutine
