! Few bins get copies in shared memory, and many do not.
program bins
  implicit none
  call count_into(7)
  call count_into(9000)
contains
  subroutine count_into(kinds)
    integer, intent(in) :: kinds
    integer :: counts(0:kinds - 1), highest(0:kinds - 1), bin(40000), i
    bin = [(mod(i * 131, kinds), i = 1, size(bin))]
    counts = 1
    highest = -5
    !$acc kernels
    do i = 1, size(bin) ! PARALLEL
      counts(bin(i)) = counts(bin(i)) + 2
      highest(bin(i)) = max(highest(bin(i)), mod(i, 1009))
    end do
    !$acc end kernels
    print *, sum(counts * mod([(i, i = 1, kinds)], 10)), sum(highest)
  end
end
