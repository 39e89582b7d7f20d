module fields
  real, allocatable :: a(:)
  !$acc mirror(a)
contains
  subroutine bump(x)
    real :: x(:)
    !$acc reflected(x)
    !$acc region
    do i = 1, size(x) ! PARALLEL
      x(i) = x(i) + i
    end do
    !$acc end region
  end
end
program legacy_mirror
  use fields
  allocate(a(60))
  a = 1
  !$acc update device(a)
  call bump(a)
  call bump(a)
  print '(f7.0)', sum(a)
  !$acc update host(a)
  print '(f7.0)', sum(a)
  deallocate(a)
end
