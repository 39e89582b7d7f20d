! Automatic arrays whose sizes are elements or scalars that have changed on the device.
program size_from_element
  implicit none
  integer :: levels(20), room, i
  real(8) :: totals(20)
  levels = 0
  !$acc parallel loop
  do i = 1, 20
    levels(i) = 2 + mod(i, 5)
    call column(levels(i), i, totals(i))
  end do
  print *, totals

  room = 1
  !$acc data copy(room) copyout(levels)
  !$acc serial present(room)
  room = 5
  levels = [(3 + mod(i, 4), i = 1, 20)]
  !$acc end serial
  !$acc parallel loop
  do i = 1, 20
    totals(i) = with_room(room, i) + 100 * with_room(levels(21 - i), i)
  end do
  !$acc end data
  print *, totals
contains
  ! Only the bounds read `n`.
  real(8) function with_room(n, seed)
    integer, intent(in) :: n, seed
    real(8) :: work(n, 2)
    work(1:3, 1) = seed
    work(1:3, 2) = 1
    with_room = work(2, 1) + work(3, 1) + work(1, 2)
  end function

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
