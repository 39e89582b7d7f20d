! The host sees the device's values inside a data region, with no update.
! flags: -gpu=managed
program managed
  real, allocatable :: a(:)
  allocate(a(100))
  a = 1
  !$acc data copyin(a)
  !$acc kernels
  a = a + 2 ! PARALLEL
  !$acc end kernels
  print '(f6.0)', sum(a)
  !$acc end data
end
