! The mass and the peak of each of a few tracers over a whole grid, in standard Fortran.
program budgets
  use bench
  implicit none
  real(dp), allocatable :: tracer(:, :, :), area(:, :), mass(:), peak(:)
  real(dp) :: start, seconds
  integer :: n, tracers, reps, rep, i, j, t
  n = argument(1, 2000)
  reps = argument(2, 10)
  tracers = 6
  allocate (tracer(n, n, tracers), area(n, n), mass(tracers), peak(tracers))
  do j = 1, n
    do i = 1, n
      area(i, j) = uniform((j - 1)*n + i)
      do t = 1, tracers
        tracer(i, j, t) = uniform(((t - 1)*n + j - 1)*n + i - 1)
      end do
    end do
  end do

  !$acc data copyin(tracer, area) copyout(mass, peak)
  do rep = 0, reps
    if (rep == 1) start = now()
    do concurrent(t=1:tracers)
      mass(t) = sum(tracer(:, :, t)*area)
      peak(t) = maxval(tracer(:, :, t))
    end do
  end do
  seconds = now() - start
  !$acc end data
  call report('budgets', seconds, reps, sum(mass*peak))
end program
