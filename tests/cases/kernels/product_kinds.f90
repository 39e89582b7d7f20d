! flags: -fast
! Products of other types and layouts. Small whole numbers make fused and plain arithmetic agree.
module products
  implicit none
contains
  subroutine update(c, a, b, w)
    real(8), intent(inout) :: c(:, :)
    real(8), intent(in) :: a(:, :), w(:)
    real, intent(in) :: b(0:, -2:)
    integer :: i, j, k
    !$acc kernels
    c = 2*matmul(transpose(a), real(b, 8)) - c
    do concurrent(j=1:size(c, 2), i=1:size(c, 1))  ! PARALLEL
      do k = 1, size(w), 2
        c(i, j) = c(i, j) + a(k, i)*w(k)*b(k - 1, j - 3)
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine run(n, m, p)
    integer, intent(in) :: n, m, p
    real(8) :: a(2*p, n), c(n, m), w(p)
    real :: b(p, m)
    complex(8) :: x(n, p), y(p, m), z(n, m)
    integer(1) :: small(n, p), other(p, m)
    integer :: counts(n, m), i, j
    logical :: reaches(n, m)
    a = reshape([(mod(i*i/3, 7) - 3, i=1, 2*p*n)], shape(a))
    b = reshape([(mod(i*i/5, 5) - 2, i=1, p*m)], shape(b))
    c = 1
    w = b(:, 1)
    small = int(transpose(a(:p, :)), 1)
    other = int(b, 1)
    x = cmplx(small, 1 - small, 8)
    y = cmplx(b, b*b, 8)
    call update(c(:, m:1:-1), a(::2, :), b, w)
    !$acc kernels
    z = matmul(x, conjg(y))
    do j = 1, m
      do i = 1, n
        counts(i, j) = sum(int(small(i, :))*other(:, j))
      end do
    end do
    reaches = matmul(small > 2, other > 1)
    !$acc end kernels
    print *, nint(sum(c*c*spread([(i, i=1, n)], 2, m)), 8), nint(sum(real(z) + 3*aimag(z)*counts), 8), count(reaches)
  end subroutine
end module

program product_kinds
  use products
  call run(3, 2, 1)
  call run(45, 70, 21)
  call run(131, 66, 18)
end program
