! A scalar that a region has changed on the device chooses among pointer components.
program row_chosen_on_device
  implicit none
  type holder
    real, pointer :: row(:)
  end type
  type(holder) :: a(4)
  integer :: at, i, k
  do k = 1, 4
    allocate (a(k)%row(3), source=real(k))
  end do
  at = 1
  !$acc enter data copyin(at)
  !$acc kernels
  at = at + 2
  !$acc end kernels
  !$acc kernels
  a(at)%row(1:3) = 9
  !$acc end kernels
  !$acc exit data copyout(at)
  ! Only the chosen row is on the device.
  !$acc data copy(a(at)%row)
  !$acc parallel loop present(a(at)%row)
  do i = 1, 3
    a(at)%row(i) = a(at)%row(i) + i
  end do
  !$acc end data
  print '(12f5.1)', (a(k)%row, k=1, 4)
end program
