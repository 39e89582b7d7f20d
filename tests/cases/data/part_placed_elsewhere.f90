! The caller has put only parts on the device, and the subscripts come from data.
subroutine move(n, from, x, y)
  integer :: n, from(n), i
  real :: x(n), y(n)
  !$acc parallel loop
  do i = 1, n ! PARALLEL
    y(from(i)) = y(from(i)) + x(n + 1 - from(i))
  end do
  !$acc parallel loop present(x, y(1:10))
  do i = 1, n ! PARALLEL
    y(from(i)) = 2 * y(from(i)) + x(from(i))
  end do
end subroutine

! Here a condition guards them.
subroutine clip(x, y)
  real :: x(:), y(:)
  !$acc kernels
  where (x > 120) y = y - x
  !$acc end kernels
end subroutine

program main
  integer :: from(200), i
  real :: x(200), y(200)
  interface
    subroutine clip(x, y)
      real :: x(:), y(:)
    end subroutine
  end interface
  from = [(mod(7 * i, 200) + 1, i = 1, 200)]
  x = [(i, i = 1, 200)]
  y = 1
  !$acc data copyin(x(1:100)) copy(y(1:150))
  call move(200, from, x, y)
  call clip(x, y)
  !$acc end data
  print *, sum(dble(y) * x)
end program
