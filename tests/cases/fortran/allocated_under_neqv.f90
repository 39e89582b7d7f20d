! The host repeats the condition under which a region assigns an allocatable.
program allocated_under_neqv
  implicit none
  integer, allocatable :: total
  integer :: a, b
  a = 1
  b = 5
  allocate (total)
  total = 0
  !$acc kernels
  if ((a > 2) .neqv. (b > 2)) total = a + b
  !$acc end kernels
  print *, total
end program
