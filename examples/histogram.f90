! Counts through an index, a running total and the place of a maximum, in PGI's directives.
program histogram
  implicit none
  integer, parameter :: n = 20000, bins = 64
  integer :: counts(bins), below(bins), fullest, total, bin, i
  real :: samples(n)

  samples = [(mod(i * 37, 101) * mod(i, 13) / 1201.0, i = 1, n)]
  total = 0
  !$acc region
  counts = 0
  do i = 1, n
    bin = 1 + int(bins * samples(i))
    counts(bin) = counts(bin) + 1
  end do
  do bin = 1, bins
    total = total + counts(bin)
    below(bin) = total
  end do
  fullest = maxloc(counts, 1)
  !$acc end region
  print '(a, i0, a, i0)', 'fullest bin: ', fullest, '; samples in the lower half: ', below(bins / 2)
end program
