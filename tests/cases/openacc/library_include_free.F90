! PGI's library by its include file, in free form and through the preprocessor.
program library
  implicit none
#include "accel_lib.h"
  integer :: a(100), i
  call acc_init(acc_device_nvidia)
  !$acc region
  do i = 1, 100 ! PARALLEL
    a(i) = merge(i, 0, acc_on_device(acc_device_nvidia))
  end do
  !$acc end region
  print *, sum(a), acc_bytesout()
end program
