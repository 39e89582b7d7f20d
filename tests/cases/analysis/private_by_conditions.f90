! Scalars and arrays that are private only because conditions agree, or because their parts add up.
module columns
  implicit none
contains
  subroutine smooth(n, m, u)
    !$acc routine seq
    integer :: n, m, u(n, m), i, j
    do j = 1, m
      do i = 1, n
        u(i, j) = mod(3 * u(i, j) + i - j, 101)
      end do
    end do
  end subroutine
end module
program main
  use columns
  implicit none
  integer, parameter :: nx = 37, nz = 8
  integer :: depth(nx, nz), heat(nx), pairs(2 * nz), deep(nz), i, k, e, count, above, gain, last_wet
  integer, allocatable :: blocks(:, :, :)
  logical :: is_wet
  depth = reshape([(mod(7 * i, 23), i = 1, nx * nz)], shape(depth))
  heat = 0
  last_wet = -1
  allocate (blocks(5, 6, 9), source=2)
  !$acc kernels
  do i = 1, nx ! PARALLEL
    is_wet = .false.
    if (depth(i, 1) > 9) then
      gain = depth(i, 2)
      is_wet = .true.
    end if
    do k = 1, nz
      if (k > 1) heat(i) = heat(i) + above * k
      above = depth(i, k)
    end do
    if (is_wet) heat(i) = heat(i) + gain
    if (depth(i, 3) > 20) last_wet = i
    if (depth(i, 3) > 20) heat(i) = heat(i) - last_wet
  end do
  do i = 1, nx ! PARALLEL
    count = 0
    do k = 1, nz
      pairs(2 * k - 1) = depth(i, k)
      pairs(2 * k) = -k
      if (depth(i, k) < 12) cycle
      count = count + 1
      deep(count) = k
    end do
    heat(i) = heat(i) + maxval(pairs) + sum(deep(1:count))
  end do
  !$acc end kernels
  !$acc kernels
  do e = 1, 9 ! PARALLEL
    call smooth(10, 3, blocks(:, :, e))
  end do
  !$acc end kernels
  print *, sum(heat * [(i, i = 1, nx)]), last_wet, sum(blocks), blocks(4, 5, 7)
end program
