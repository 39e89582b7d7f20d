! stops: negative depth
program stopping
  real :: depth(20)
  depth = 1
  depth(13) = -1
  !$acc parallel loop
  do i = 1, 20
    if (depth(i) < 0) error stop 'negative depth'
    depth(i) = sqrt(depth(i))
  end do
  print *, depth(1)
end
