! The host would choose the row by a value that a region has since changed on the device.
! stops: update self(which)
program stale_chooser
  type holder
    real, pointer :: row(:)
  end type
  type(holder) :: a(4)
  integer :: at, k
  do k = 1, 4
    allocate (a(k)%row(3), source=0.)
  end do
  at = 1
  !$acc data copy(at)
  !$acc kernels
  at = at + 2
  !$acc end kernels
  call fill(at)
  !$acc end data
  print *, (a(k)%row(1), k=1, 4)
contains
  subroutine fill(which)
    integer :: which
    !$acc kernels
    a(which)%row(1:3) = 9
    !$acc end kernels
  end subroutine
end program
