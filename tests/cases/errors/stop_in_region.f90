! stops: too deep
program stop_in_region
  real :: depth(100)
  depth = [(real(i), i = 1, 100)]
  !$acc kernels
  do i = 1, 100
    if (depth(i) > 70) error stop 'too deep'
  end do
  !$acc end kernels
end program
