! Local arrays whose bounds read scalars that a clause or a pass gives another name.
module tables
  implicit none
contains
  pure real(8) function weighed(v)
    real(8), intent(in) :: v(:, :)
    integer :: i, j
    weighed = 0
    do j = 1, size(v, 2)
      do i = 1, size(v, 1)
        weighed = weighed + v(i, j) * (i + 7 * j)
      end do
    end do
  end function

  pure real(8) function through_scratch(b, m)
    integer, intent(in) :: m
    real(8), intent(in) :: b(:, :)
    real(8) :: w(m, 3)
    w = b(1:m, :) + 1
    through_scratch = weighed(w)
  end function
end module

program changing_bounds
  use tables
  implicit none
  integer, parameter :: n = 9
  real(8) :: b(40, 3), y(n, 10), long(3000, n), s
  integer :: i, j, k, m

  b = reshape([(i, i = 1, size(b))], shape(b))
  long = 1
  y = 0
  m = 1
  !$acc parallel loop private(m)
  do i = 1, n ! PARALLEL
    m = 3 * i
    y(i, 1) = weighed(2 * b(1:m, :)) + through_scratch(b, m)
  end do
  m = 5
  !$acc parallel firstprivate(m)
  m = m + 4
  !$acc loop
  do i = 1, n ! PARALLEL
    y(i, 2) = weighed(2 * b(1:m, :)) + through_scratch(b, m)
  end do
  !$acc end parallel
  m = 3
  k = 1
  !$acc kernels
  do i = 1, n ! PARALLEL
    k = k + 2
    y(i, 3) = weighed(2 * b(1:k, :)) + through_scratch(b, k)
  end do
  do i = 1, n ! PARALLEL
    y(i, 4) = weighed(2 * b(1:i, :))
  end do
  do j = 1, n ! PARALLEL
    y(j, 5) = y(j, 4) + weighed(3 * b(1:j, :))
  end do
  do i = 1, n
    if (mod(i, 2) == 1) m = 2 * i
    y(i, 6) = weighed(2 * b(1:m, :))
  end do
  do i = 2, n
    m = 4 * i
    y(i, 7) = y(i - 1, 7) / 2 + m
    y(i, 8) = weighed(2 * b(1:m, :))
  end do
  do i = 1, n
    y(i, 9) = weighed(2 * b(1:m, :))
    m = i + 1
  end do
  do i = 1, n
    s = sum(long(:, i))
    m = nint(s) / 1000 + i
    long(:, i) = long(:, i) / s
    y(i, 10) = weighed(2 * b(1:m, :)) + sum(long(:, i)**2)
  end do
  !$acc end kernels
  print '(9f12.2)', y
  print *, m, k
end program
