! Array constructors of a derived type, and the intrinsic functions that move its elements.
module vectors
  implicit none
  type vec
    real(8) :: x = 0, d(2) = 0
  end type
  type triangle
    type(vec) :: corner(3)
  end type
  type(vec), parameter :: origin = vec(0, 0)
  interface operator(-)
    module procedure difference
  end interface
contains
  elemental type(vec) function difference(a, b)
    type(vec), intent(in) :: a, b
    difference = vec(a%x - b%x, a%d - b%d)
  end function

  pure real(8) function weighed(v)
    type(vec), intent(in) :: v(:)
    integer :: k
    weighed = sum([(k * v(k)%x, v(k)%d(1), k * k * v(k)%d(2), k = 1, size(v))])
  end function
end module

program structure_arrays
  use vectors
  implicit none
  integer, parameter :: n = 20
  type(triangle) :: t(n)
  type(vec) :: edge(3), grid(2, 3), p(n), kept(n)
  real(8) :: s(5, n)
  integer :: i, j, k, m

  do i = 1, n
    t(i)%corner = [(vec(i * k, [k * k, mod(i, k)]), k = 1, 3)]
    p(i) = vec(mod(7 * i, 5), [i, -i])
  end do
  !$acc parallel loop private(edge, grid)
  do i = 1, n ! PARALLEL
    edge = t(i)%corner - cshift(t(i)%corner, 1)
    s(1, i) = weighed([merge(edge(1), origin, i > 2), edge(2:3), origin - edge(1)])
    edge = [edge(3), edge(1), edge(2)]
    grid = reshape(edge, [2, 3], pad=[origin, p(i)])
    s(2, i) = weighed([transpose(grid), spread(p(i), 1, 2)])
    s(3, i) = weighed(eoshift(merge(edge, t(i)%corner, edge%x > 0), 1, p(i)))
    s(4, i) = weighed([((vec(j + k, i), j = 1, 2), edge(k), k = 3, 1, -2)])
    s(5, i) = weighed(unpack(pack(edge, edge%x < 0), edge%x < 0, origin))
  end do
  print '(5f12.1)', sum(s, 2), s(:, 7)

  m = count(p%x > 1)
  !$acc kernels
  kept(1:m) = pack(p, p%x > 1)
  p = cshift(p, 3)
  !$acc end kernels
  print '(2f12.1)', weighed(kept(1:m)), weighed(p)
end program
