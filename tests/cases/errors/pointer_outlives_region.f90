! refused: private(last)
program main
  integer, target :: a(10)
  integer, pointer :: last
  !$acc kernels
  do i = 1, 10
    last => a(i)
    last = i
  end do
  !$acc end kernels
  last = 0
end program
