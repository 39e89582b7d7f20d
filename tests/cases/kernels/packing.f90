! Compaction in Fortran's shapes: of a nest, of columns, in place, and behind clauses.
program main
  implicit none
  integer, parameter :: n = 90, m = 85
  real(8) :: a(n, m), p(3, n*m), mass
  integer :: found(2, n*m), list(n*m), cursor(1), i, j, k
  a = reshape([(mod(i*i, 23), i=1, n*m)], [n, m])
  p = reshape([(mod(i*7, 31), i=1, 3*n*m)], [3, n*m])
  found = -1; list = -1; k = 0; mass = 0

  !$acc kernels copyout(found)
  do j = m, 1, -1 ! PARALLEL
    do i = 2, n, 2 ! PARALLEL
      if (a(i, j) < 9) cycle
      k = k + 1
      found(:, k) = [i, j]
      mass = mass + a(i, j)
    end do
  end do
  !$acc end kernels
  print *, i, j, k, mass, sum(found(1, :)*[(mod(i, 7), i=1, n*m)]), sum(found(2, :)*[(mod(i, 5), i=1, n*m)])

  k = 0
  !$acc kernels
  do i = 1, n*m ! PARALLEL
    if (p(1, i) + p(3, i) > 20) then
      k = k + 1
      do j = 1, 3
        p(j, k) = p(j, i)
      end do
    end if
  end do
  !$acc end kernels
  print *, k, j, sum(p(1, :)*[(mod(i, 7), i=1, n*m)]), sum(p(3, :)*[(mod(i, 5), i=1, n*m)])

  cursor = n*m
  !$acc kernels loop
  do i = 1, n*m ! PARALLEL
    if (p(2, i) > 25) then
      list(cursor(1)) = i
      cursor(1) = cursor(1) - 1
    end if
  end do
  print *, cursor, sum(list*[(mod(i, 7), i=1, n*m)])
end program
