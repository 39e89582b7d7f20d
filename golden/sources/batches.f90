subroutine batches(a, b, c, turned, n, count)
  implicit none
  integer, intent(in) :: n, count
  real, intent(in) :: a(n, n, count), b(n, n, count)
  real, intent(out) :: c(n, n, count), turned(n, n, count)
  integer :: i, j, k, m
  !$acc data copyin(a, b) copyout(c, turned)
  !$acc kernels
  do m = 1, count
    do j = 1, n
      do i = 1, n
        c(i, j, m) = 0
        do k = 1, n
          c(i, j, m) = c(i, j, m) + a(i, k, m) * b(k, j, m)
        end do
      end do
    end do
  end do
  !$acc end kernels
  !$acc kernels
  do m = 1, count
    do j = 1, n
      do i = 1, n
        turned(i, j, m) = a(j, i, m)
      end do
    end do
  end do
  !$acc end kernels
  !$acc end data
end subroutine
