! The callee takes device addresses, so the host's values stay as they were until the data region ends.
module scaling
contains
  subroutine double_on_device(values, n)
    integer :: n, i
    real :: values(n)
    !$acc parallel loop deviceptr(values)
    do i = 1, n ! PARALLEL
      values(i) = 2 * values(i)
    end do
  end
end

program host_data
  use scaling
  type state
    real, allocatable :: heat(:)
  end type
  type(state) :: now
  real :: grid(4, 3)
  grid = 1
  allocate(now%heat(5), source=3.0)
  !$acc data copy(grid, now%heat)
  !$acc host_data use_device(grid, now%heat)
  call double_on_device(grid(1, 2), 4)
  call double_on_device(now%heat, 5)
  !$acc end host_data
  print '(2f5.0)', sum(grid), sum(now%heat)
  !$acc end data
  print '(2f5.0)', sum(grid), sum(now%heat)
end
