subroutine apply(n, d, u, w)
  implicit none
  integer, parameter :: p = 6
  integer, intent(in) :: n
  real(8), intent(in) :: d(p, p), u(p, p, p, n)
  real(8), intent(out) :: w(p, p, p, n)
  real(8) :: across(p, p, p), along(p, p, p), r, t
  integer :: e, i, j, k, l
  !$acc parallel loop private(across, along)
  do e = 1, n
    do k = 1, p
      do j = 1, p
        do i = 1, p
          r = 0; t = 0
          do l = 1, p
            r = r + d(i, l)*u(l, j, k, e)
            t = t + d(k, l)*u(i, j, l, e)
          end do
          across(i, j, k) = r; along(i, j, k) = t
        end do
      end do
    end do
    do k = 1, p
      do j = 1, p
        do i = 1, p
          r = 0
          do l = 1, p
            r = r + d(l, i)*across(l, j, k) + d(l, k)*along(i, j, l)
          end do
          w(i, j, k, e) = r
        end do
      end do
    end do
  end do
end subroutine
