! Symmetric over-relaxation for Poisson's equation: a Gauss-Seidel sweep in each direction. PGI's directives.
program sor
  use bench
  implicit none
  real(dp), parameter :: omega = 1.5_dp
  real(dp), allocatable :: u(:, :), f(:, :)
  real(dp) :: start, seconds, residual
  integer :: n, reps, rep, i, j
  n = argument(1, 4000)
  reps = argument(2, 3)
  allocate (u(0:n + 1, 0:n + 1), f(n, n))
  u = 0
  do j = 1, n
    do i = 1, n
      f(i, j) = uniform((j - 1)*n + i - 1) - 0.5_dp
    end do
  end do

  !$acc data region copyin(f) copy(u)
  do rep = 0, reps
    if (rep == 1) start = now()
    !$acc region
    do j = 1, n
      do i = 1, n
        residual = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4*u(i, j) - f(i, j)
        u(i, j) = u(i, j) + 0.25_dp*omega*residual
      end do
    end do
    do j = n, 1, -1
      do i = n, 1, -1
        residual = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4*u(i, j) - f(i, j)
        u(i, j) = u(i, j) + 0.25_dp*omega*residual
      end do
    end do
    !$acc end region
  end do
  seconds = now() - start
  !$acc end data region
  call report('sor', seconds, reps, sum(u*u))
end program
