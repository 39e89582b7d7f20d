! An automatic array whose size is an element that the same iteration has stored.
program size_from_element
  implicit none
  integer :: levels(20), i
  real(8) :: totals(20)
  levels = 0
  !$acc parallel loop
  do i = 1, 20
    levels(i) = 2 + mod(i, 5)
    call column(levels(i), i, totals(i))
  end do
  print *, totals
contains
  subroutine column(n, seed, total)
    integer, intent(in) :: n, seed
    real(8), intent(out) :: total
    real(8) :: work(n, 2)
    work(:, 1) = seed
    work(:, 2) = 1
    work(n, 2) = 100
    total = sum(work) + work(1, 1)
  end subroutine
end program
