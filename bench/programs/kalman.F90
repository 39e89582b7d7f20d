! Propagates the covariances of many tracks through small matrix products. The sizes suit a card of 2012.
program kalman
  use bench
  implicit none
  integer, parameter :: m = 12
  real(dp), allocatable :: transition(:, :, :), covariance(:, :, :), predicted(:, :, :)
  real(dp) :: half(m, m), start, seconds, s
  integer :: n, reps, rep, track, i, j, k
  n = argument(1, 100000)
  reps = argument(2, 10)
  allocate (transition(m, m, n), covariance(m, m, n), predicted(m, m, n))
  do track = 1, n
    do j = 1, m
      do i = 1, m
        k = ((track - 1)*m + j - 1)*m + i - 1
        transition(i, j, track) = uniform(k)
        covariance(i, j, track) = uniform(k + 1)
      end do
    end do
  end do

  !$acc data copyin(transition, covariance) copyout(predicted)
  do rep = 0, reps
    if (rep == 1) start = now()
    !$acc parallel loop gang num_gangs(112) vector_length(32) private(half)
    do track = 1, n
      !$acc loop vector collapse(2) private(s)
      do j = 1, m
        do i = 1, m
          s = 0
          do k = 1, m
            s = s + transition(i, k, track)*covariance(k, j, track)
          end do
          half(i, j) = s
        end do
      end do
      !$acc loop vector collapse(2) private(s)
      do j = 1, m
        do i = 1, m
          s = merge(0.01_dp, 0.0_dp, i == j)
          do k = 1, m
            s = s + half(i, k)*transition(j, k, track)
          end do
          predicted(i, j, track) = s
        end do
      end do
    end do
  end do
  seconds = now() - start
  !$acc end data
  call report('kalman', seconds, reps, sum(predicted**2))
end program
