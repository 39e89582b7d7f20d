! Its type is not the implicit one, so its bytes would be misread.
! refused: omp_lib
program library_constant
  include 'omp_lib.h'
  real :: a(10)
  !$acc kernels
  a = omp_sched_guided
  !$acc end kernels
  print *, a
end program
