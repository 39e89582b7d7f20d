! flags: -fopenmp
program openmp_lines
  integer :: a(40), i, extra
  extra = 0
  !$acc parallel loop
  !$omp parallel do
  do i = 1, 40 ! PARALLEL
    a(i) = i
    !$ a(i) = a(i) + 1
  end do
  !$omp end parallel do
  print *, sum(a)
end
