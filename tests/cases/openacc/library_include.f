c     The library by its include file, in fixed form.
c     flags: -Mextend
      program library
      include 'openacc_lib.h'
      real a(100)
      logical there
      a = 1
      call acc_copyin(a)
c$acc kernels present(a)
      there = acc_on_device(acc_device_not_host)
      a = a + 2
c$acc end kernels
      call acc_copyout(a)
      print *, there, acc_is_present(a), int(sum(a))
      end
