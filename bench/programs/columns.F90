! Implicit vertical mixing in an ocean model: a routine with automatic arrays, called for each wet column.
module mixing
  use bench, only: dp
  implicit none
contains
  subroutine mix(temperature, levels)
    !$acc routine seq
    real(dp), intent(inout) :: temperature(:)
    integer, intent(in) :: levels
    real(dp) :: diffusivity(0:levels), upper(levels), pivot
    integer :: k
    diffusivity = 0
    do k = 1, levels - 1
      diffusivity(k) = 0.1_dp + 2*max(0.0_dp, temperature(k + 1) - temperature(k))
    end do
    do k = 1, levels
      pivot = 1 + diffusivity(k - 1) + diffusivity(k)
      if (k > 1) then
        pivot = pivot - diffusivity(k - 1)*upper(k - 1)
        temperature(k) = temperature(k) + diffusivity(k - 1)*temperature(k - 1)
      end if
      upper(k) = diffusivity(k)/pivot
      temperature(k) = temperature(k)/pivot
    end do
    do k = levels - 1, 1, -1
      temperature(k) = temperature(k) + upper(k)*temperature(k + 1)
    end do
  end subroutine
end module

program columns
  use bench
  use mixing
  implicit none
  real(dp), allocatable :: temperature(:, :, :)
  integer, allocatable :: depth(:, :)
  real(dp) :: start, seconds
  integer :: n, nz, reps, rep, i, j, k
  n = argument(1, 500)
  reps = argument(2, 10)
  nz = 75
  allocate (temperature(n, n, nz), depth(n, n))
  do k = 1, nz
    do j = 1, n
      do i = 1, n
        temperature(i, j, k) = uniform(((k - 1)*n + j - 1)*n + i - 1)
      end do
    end do
  end do
  do j = 1, n
    do i = 1, n
      depth(i, j) = min(nz, mod(i/4 + j, 100))
    end do
  end do

  !$acc data copyin(depth) copy(temperature)
  do rep = 0, reps
    if (rep == 1) start = now()
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        if (depth(i, j) > 1) call mix(temperature(i, j, :), depth(i, j))
      end do
    end do
  end do
  seconds = now() - start
  !$acc end data
  call report('columns', seconds, reps, sum((temperature - 0.5_dp)**2))
end program
