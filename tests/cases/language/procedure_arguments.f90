! Arguments keep Fortran's meaning when a call is expanded: sequence association, sections, bounds,
! optional and keyword arguments, generics, elemental procedures and array results.
module tools
  implicit none
  private
  public :: bump, norm1, cross, clipped, fill_from, weigh, gain
  real(8), parameter :: secret = 1.5d0, table(0:2) = [1d0, 2d0, 4d0]
  real(8) :: gain = 3
  interface norm1
    module procedure norm_real, norm_whole
  end interface
contains
  pure real(8) function norm_real(v)
    real(8), intent(in) :: v(:)
    norm_real = sum(abs(v)) * secret + table(size(v) - 1)
  end function
  pure integer function norm_whole(v) result(total)
    integer, intent(in) :: v(0:)
    total = v(0) + ubound(v, 1)
  end function
  pure function cross(a, b)
    real(8), intent(in) :: a(3), b(3)
    real(8) :: cross(3)
    cross = cshift(a, 1) * cshift(b, 2) - cshift(a, 2) * cshift(b, 1)
  end function
  elemental real(8) function clipped(x, low, high)
    real(8), intent(in) :: x
    real(8), intent(in), optional :: low, high
    clipped = x
    if (present(low)) clipped = max(clipped, low)
    if (present(high)) clipped = min(clipped, high)
  end function
  subroutine bump(k, x)
    integer :: k
    real(8) :: x
    k = k + 1
    x = x + gain
  end subroutine
  subroutine fill_from(v, count)
    integer :: count, v(count), k
    do k = 1, count
      v(k) = v(k) + k
    end do
  end subroutine
  real(8) function weigh(block)
    real(8) :: block(2, *)
    weigh = block(1, 1) + 10 * block(2, 1) + 100 * block(1, 2)
  end function
end module

program procedure_arguments
  use tools, only: bump, norm1, cross, clipped, fill_from, weigh
  implicit none
  integer, parameter :: n = 97
  real(8) :: a(3, n), b(3, n), c(3, n), sizes(n), outer
  integer :: cells(4, n), i, k
  external outer

  a = reshape([(mod(i * 7, 13) - 6, i = 1, 3 * n)], shape(a))
  b = cshift(a, 5, 2)
  cells = 1
  !$acc kernels
  do i = 1, n ! PARALLEL
    c(:, i) = cross(a(:, i), b(:, i))
    k = 1
    call bump(k, c(k, i))
    call fill_from(cells(2, i), 3)
    sizes(i) = norm1(c(1:3:2, i)) + norm1(cells(k:, i)) + outer(c(2, i)) + halved(i)
  end do
  c = clipped(c, high=9d0) ! PARALLEL
  do i = 1, n - 1
    call fill_from(cells(3, i), 5)
    sizes(i) = sizes(i) + weigh(c(2, i))
  end do
  !$acc end kernels
  print '(3f14.2)', sum(c * a), sum(sizes * b(1, :)), sum(cells(2:, :) * a)
contains
  real(8) function halved(at)
    integer, value :: at
    at = n + 1 - at
    halved = b(2, at) / 2
  end function
end program

function outer(x)
  implicit real*8 (a-h, o-z)
  square(y) = y * y
  outer = square(x + 1)
end
