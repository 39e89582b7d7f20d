! Lattice Boltzmann steps in CUDA Fortran: sums over nine directions in every cell, and then streaming.
module boltzmann
  implicit none
  integer, parameter :: ex(9) = [0, 1, 0, -1, 0, 1, -1, -1, 1], ey(9) = [0, 0, 1, 0, -1, 1, 1, -1, -1]
  real, parameter :: weight(9) = [16, 4, 4, 4, 4, 1, 1, 1, 1]/36.0, omega = 1.2
contains
  subroutine step(old, new, n)
    integer, intent(in) :: n
    real :: old(n, n, 9), new(n, n, 9)
    !@cuf attributes(device) :: old, new
    real :: density, u, v, along, equilibrium
    integer :: i, j, q
    !$cuf kernel do(2) <<<*, *>>>
    do j = 1, n
      do i = 1, n
        density = 0; u = 0; v = 0
        do q = 1, 9
          density = density + old(i, j, q)
          u = u + ex(q)*old(i, j, q)
          v = v + ey(q)*old(i, j, q)
        end do
        u = u/density
        v = v/density
        do q = 1, 9
          along = ex(q)*u + ey(q)*v
          equilibrium = weight(q)*density*(1 + 3*along + 4.5*along**2 - 1.5*(u**2 + v**2))
          new(modulo(i + ex(q) - 1, n) + 1, modulo(j + ey(q) - 1, n) + 1, q) = &
            old(i, j, q) + omega*(equilibrium - old(i, j, q))
        end do
      end do
    end do
  end subroutine
end module

program lattice
  use bench
  use boltzmann
  !@cuf use cudafor
  implicit none
  real, allocatable :: f(:, :, :), even(:, :, :), odd(:, :, :)
  !@cuf attributes(device) :: even, odd
  real(dp) :: start, seconds
  integer :: n, reps, rep, i, j, q
  n = argument(1, 1600)
  reps = argument(2, 10)
  allocate (f(n, n, 9), even(n, n, 9), odd(n, n, 9))
  do q = 1, 9
    do j = 1, n
      do i = 1, n
        f(i, j, q) = real(0.1_dp + 0.02_dp*uniform(((q - 1)*n + j - 1)*n + i - 1))
      end do
    end do
  end do

  even = f
  do rep = 0, reps
    if (rep == 1) start = now()
    call step(even, odd, n)
    call step(odd, even, n)
    !@cuf if (cudaDeviceSynchronize() /= cudaSuccess) error stop 'the kernel failed'
  end do
  seconds = now() - start
  f = even
  call report('lattice', seconds, reps, sum(real(f, dp)**2))
end program
