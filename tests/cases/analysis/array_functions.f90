! matmul, transpose and their kin, also where the result overwrites an operand, and at the edges of maxloc.
program array_functions
  implicit none
  integer, parameter :: m = 23, n = 17
  real(8), allocatable :: a(:, :), b(:, :), square(:, :), u(:), v(:)
  integer :: order(m), flat(m), ends(2), i
  real(8) :: none

  a = reshape([(mod(i * 7, 11) - 5, i = 1, m * n)], [m, n])
  b = transpose(a) + 1
  allocate(square(m, m), u(m), v(0:n - 1))
  order = [(1 + mod(i * 5, m), i = 1, m)]
  flat = -huge(0) - 1
  !$acc kernels
  square = matmul(a, b) ! PARALLEL
  square = transpose(square) + spread(a(:, 1), 2, m) ! PARALLEL
  square = matmul(square, mod(square, 3d0)) ! PARALLEL
  u = matmul(a, b(:, 2)) ! PARALLEL
  v = matmul(u, a) - sum(a, 1) ! PARALLEL
  u = u(order) + maxval(matmul(a, b), dim=2) ! PARALLEL
  ends(1) = maxloc(flat, 1)
  ends(2) = minloc(order / 5, 1, back=.true.)
  none = minval(v(5:4))
  do i = 1, n ! PARALLEL
    a(2:, i) = a(:m - 1, i) + dot_product(a(:, i), u)
  end do
  !$acc end kernels
  print '(4f18.1)', sum(square * square(m:1:-1, :)), sum(u * order), sum(v * b(:, 3)), sum(a * transpose(b))
  print *, ends, none == huge(none)
end program
