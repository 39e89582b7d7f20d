! A thousand pendulums: CUDA Fortran swings them, OpenACC in Fortran and in C measures them.
program pendulums
  use forces
  use swing
  implicit none
  interface
    real(8) function mean(count, values) bind(c)
      integer, value :: count
      real(8) :: values(*)
    end
  end interface
  integer, parameter :: n = 1000
  real(8) :: angle(n), force(n)
  integer :: i

  angle = [(0.5d0 * i / n, i = 1, n)]
  call release(angle, 20)
  !$acc kernels
  do i = 1, n
    force(i) = pull(angle(i))
  end do
  !$acc end kernels
  print '(a, f9.5)', 'mean force', mean(n, force)
end
