! The device's pointer follows the attach and detach actions, and the host keeps its own.
program main
  use openacc
  use iso_c_binding
  implicit none
  type :: holder
    real, pointer :: p(:) => null()
    real, allocatable :: a(:, :)
  end type
  type(holder), target :: h, many(2)
  real, target :: x(3:7), y(2)
  integer :: i, loc
  x = 1
  y = 2
  !$acc enter data copyin(h, many, x)
  h%p => x
  allocate(h%a(2, 3), source=5.0)
  allocate(many(2)%a(4, 4), source=7.0)
  !$acc enter data copyin(h%a, many(2)%a) attach(h%p)
  call show(h)
  call acc_attach(h%p)
  !$acc exit data detach(h%p)
  call show(h)
  !$acc parallel loop present(h, many)
  do i = 3, 7
    h%p(i) = h%a(2, 3) + many(2)%a(1, 1) + i
  end do
  !$acc update self(h)
  print *, associated(h%p, x), shape(h%a)
  if (size(x) > 0) call acc_detach_finalize(h%p)
  call show(h)
  h%p => y
  !$acc data copyin(h%p)
  call show(h)
  !$acc end data
  !$acc exit data copyout(h%a, many(2)%a, x)
  !$acc exit data copyout(h, many)
  print *, x, h%p, h%a, shape(many(2)%a)
contains
  ! Whether the device's pointer leads to the device's copy, and its bounds there.
  subroutine show(h)
    type(holder), target :: h
    type(c_ptr) :: place
    integer(8) :: words(8)
    place = acc_deviceptr(h)
    call acc_memcpy_from_device(words, place, 64)
    print *, words(1) == transfer(acc_deviceptr(h%p), 0_8), words(1) == transfer(c_loc(h%p), 0_8), words(7:8)
  end subroutine
end program
