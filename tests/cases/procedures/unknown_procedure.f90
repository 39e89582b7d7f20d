! A pointer holds a procedure that cannot run on the device.
! warns: cannot run on the device
! stops: cannot run on the device
module steps
  implicit none
  procedure(quiet), pointer :: step
contains
  subroutine quiet(x)
    integer :: x
    x = x + 1
  end subroutine
  subroutine asking(x)
    integer :: x
    read *, x
  end subroutine
end module
program main
  use steps
  integer :: a(10), i
  a = 0
  step => quiet
  if (a(1) == 0) step => asking
  !$acc parallel loop
  do i = 1, 10
    call step(a(i))
  end do
end program
