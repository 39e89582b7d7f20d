! pack, unpack, findloc, the shifts, reshape, mvbits, and the parts of complex numbers.
program main
  implicit none
  integer, parameter :: n = 700
  integer :: a(n), b(n), c(n), m(4, 3), u(4, 3), e(4, 3), s(4, 3), places(9), k, i, rows(4)
  complex :: z(5)
  a = [(mod(i * 37, 101), i = 1, n)]
  m = reshape(a(:12), [4, 3])
  b = 0
  c = a
  z = (1, 2)
  !$acc kernels
  k = count(a > 50)
  b(2:k + 1) = pack(a * 2, a > 50)
  c(:k) = pack(c, c > 50)
  places(1) = sum(pack(m, m > 40)) + size(pack(a, .true.))
  u = unpack(a, m > 40, -m)
  rows = pack(m(:, 1), m(:, 1) > 40, vector=a(5:8))
  places(2:3) = findloc(m, m(2, 3))
  places(4) = findloc(a, 37, dim=1, back=.true.)
  places(5:5) = findloc(a, -1)
  places(6:8) = findloc(m > 40, .true., 1)
  places(9:9) = findloc(a, 37, a < 0)
  e = eoshift(m, 1) + eoshift(m, [1, 0, -1, 5], -7, dim=2)
  s = cshift(m, [1, -1, 6])
  s = s + reshape(a(:5), [4, 3], pad=[-1, -2], order=[2, 1])
  call mvbits(a(:4), 1, 3, rows, 5)
  z(2:)%im = z(:4)%re + a(:4)
  z(1)%re = z(5)%im
  !$acc end kernels
  print *, k, sum(b * a), sum(c * a), places, u, rows, e, s, z
end program
