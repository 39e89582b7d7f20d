! Data chooses an element that the data construct has left on the host.
program outside
  implicit none
  integer :: table(100), at(3), i
  table = 0
  at = [1, 7, 90]
  !$acc data copy(table(1:10))
  !$acc kernels
  do i = 1, 3
    table(at(i)) = table(at(i)) + 1
  end do
  !$acc end kernels
  !$acc end data
  print *, table(90)
end program
