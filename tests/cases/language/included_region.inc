  !$acc kernels
  do i = 1, n
    a(i) = a(i) + step * i
  end do
  !$acc end kernels
