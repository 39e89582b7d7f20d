! refused: the bounds of the index `n` use `n` itself
program index_in_own_bounds
  integer :: a(9), n
  n = 9
  !$acc kernels
  forall (n = 2:n - 1) a(n) = 1
  !$acc end kernels
  print *, a(2)
end program
