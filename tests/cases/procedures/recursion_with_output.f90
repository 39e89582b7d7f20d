! Procedures that call each other print, and count with `atomic`.
module towers
  implicit none
contains
  recursive subroutine move(discs, from, to, moves)
    !$acc routine seq
    integer, intent(in) :: discs, from, to
    integer, intent(inout) :: moves(3)
    if (discs == 0) return
    call move(discs - 1, from, 6 - from - to, moves)
    call finish(discs, from, to, moves)
  end subroutine
  recursive subroutine finish(discs, from, to, moves)
    !$acc routine seq
    integer, intent(in) :: discs, from, to
    integer, intent(inout) :: moves(3)
    print *, discs, from, to
    !$acc atomic update
    moves(to) = moves(to) + 1
    call move(discs - 1, 6 - from - to, to, moves)
  end subroutine
end module

program main
  use towers
  implicit none
  integer :: discs, moves(3), i
  real :: rows(64, 4)
  moves = 0
  !$acc parallel loop gang copy(moves) copyout(rows)
  do discs = 1, 4 ! PARALLEL
    !$acc loop vector
    do i = 1, 64
      rows(i, discs) = i*discs
    end do
    call move(discs, 1, 3, moves)
  end do
  print *, moves, sum(rows)
end program
