! Rows whose long loop adds to a small array, keeps the place of an extreme in an element, or fills a histogram.
program small_totals
  implicit none
  integer, parameter :: n = 9, m = 700
  real(8) :: x(3, m), force(3, n), moment(2, 2, n), d(3), f(3), energy, best, gap
  integer :: nearest(n), counts(0:4), i, j, k
  x = reshape([(mod(7*k*k, 11) - 4, k=1, size(x))], shape(x))
  energy = 1
  !$acc parallel loop private(d, f) reduction(+:energy)
  do i = 1, n
    f = i
    moment(:, :, i) = 0
    do j = 1, m
      if (i == j) cycle
      d = x(:, i) - x(:, j)
      f = f + d*sum(d**2)
      do k = 1, 2
        moment(:, k, i) = moment(:, k, i) + d(1:2)*d(k + 1)
      end do
      energy = energy + d(1)
    end do
    force(:, i) = f
  end do
  print '(9f11.1)', force, moment, energy

  nearest = -1
  !$acc kernels
  do i = 1, n
    best = i - 3
    do j = 20, m
      gap = abs(x(1, i) - x(2, j))
      if (gap < best) then
        best = gap
        nearest(i) = j
      end if
    end do
  end do
  !$acc end kernels
  counts = 0
  !$acc parallel loop gang
  do i = 1, n
    !$acc loop vector
    do j = i + 1, m
      !$acc atomic update
      counts(int(abs(x(1, i) - x(3, j)))/3) = counts(int(abs(x(1, i) - x(3, j)))/3) + 1
    end do
  end do
  print '(14i6)', nearest, counts
end program
