module sweeps
  implicit none
  type cell
    real :: heat, flux
  end type
contains
  pure real function limited(x)
    real, intent(in) :: x
    limited = max(-1.0, min(1.0, x))
  end function

  subroutine relax(n, a, b)
    integer :: n, i, j
    real(8) :: a(n, n), b(0:n + 1, 0:n + 1)
    !$acc kernels
    do j = 1, n
      do i = 1, n
        a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine rescale(a, factor)
    real :: a(:), factor
    !$acc kernels
    a = factor * a + 1
    !$acc end kernels
  end subroutine

  subroutine warm(cells)
    type(cell) :: cells(:)
    integer :: i
    !$acc parallel loop
    do i = 1, size(cells)
      cells(i)%heat = cells(i)%heat + limited(cells(i)%flux)
    end do
  end subroutine
end module

use sweeps
real(8) :: a(30, 30), b(32, 32) = 1
real :: c(900) = 1
type(cell) :: cells(900) = cell(0, 1)
call relax(30, a, b)
call rescale(c, 2.0)
call warm(cells)
end
