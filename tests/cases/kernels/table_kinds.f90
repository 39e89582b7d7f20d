! Bands, batches and diagonals of tables, and lists of runs.
program table_kinds
  implicit none
  integer, parameter :: n = 33, m = 29
  integer :: cost(0:n, 0:m, 2), keys(n * m), heads(n * m), totals(n * m), i, j, l, k, width, angles
  integer :: above(0:n), row(0:n)
  real(8) :: flux(10, 0:n, 0:m), mean(n, m), s

  cost = reshape([(mod(i * i, 13), i = 1, size(cost))], shape(cost))
  keys = [(mod(i / 5, 3), i = 1, n * m)]
  heads = 0
  totals = 0
  flux = 1
  width = 4 + command_argument_count()
  angles = 10 - command_argument_count()

  !$acc kernels
  do j = 1, m ! PARALLEL
    do i = max(1, j - width), min(n, j + width)
      cost(i, j, 1) = abs(keys(i) - keys(3 * j)) + min(cost(i - 1, j, 1), cost(i, j - 1, 1), cost(i - 1, j - 1, 1))
    end do
  end do
  !$acc end kernels

  !$acc parallel loop
  do l = 1, 2 ! PARALLEL
    do j = m - 1, 0, -1
      do i = 1, n
        cost(i, j, l) = mod(cost(i, j, l) + l * cost(i - 1, j, l) + cost(i, j + 1, l), 1009)
      end do
    end do
  end do
  print *, sum(cost * spread(spread([(i, i = 0, n)], 2, m + 1), 3, 2))

  !$acc kernels
  do j = 1, 12
    do i = 1, 12 + width ! PARALLEL
      s = 0
      do l = 1, angles
        flux(l, i, j) = mod(l * flux(l, i - 1, j) + flux(l, i, j - 1), 17d0)
        s = s + flux(l, i, j)
      end do
      mean(i, j) = s
    end do
  end do
  !$acc end kernels
  print *, sum(flux), sum(mean(1:12, 1:12))

  above = [(i, i = 0, n)]
  !$acc kernels
  do j = 1, m ! PARALLEL
    row(0) = j
    do i = 1, n
      row(i) = min(above(i) + 1, row(i - 1) + 1, above(i - 1) + abs(keys(i) - keys(2 * j)))
    end do
    above = row
  end do
  !$acc end kernels
  print *, above(n), sum(row)

  k = 1
  heads(1) = keys(1)
  !$acc kernels
  do i = 2, n * m ! PARALLEL
    if (keys(i) /= heads(k)) then
      k = k + 1
      heads(k) = keys(i)
      totals(k) = i
    else
      totals(k) = totals(k) + i
    end if
  end do
  !$acc end kernels
  print *, k, sum(heads * totals), totals(k)
end program
