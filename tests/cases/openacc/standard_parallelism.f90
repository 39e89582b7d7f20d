! flags: -stdpar
program standard_parallelism
  implicit none
  real(8) :: a(30, 20), total, top, t
  integer :: i, j
  do concurrent (j = 1:20, i = 1:30) local(t) ! PARALLEL
    t = i + j
    a(i, j) = t * t
  end do
  total = 1
  top = 0
  do concurrent (j = 1:20, i = 1:30, i /= j) reduce(+:total) reduce(max:top) ! PARALLEL
    total = total + a(i, j)
    top = max(top, a(i, j))
  end do
  print '(2f9.0)', total, top
end
