program included_region
  integer, parameter :: n = 30
  integer :: a(n), i, step
  a = 0
  step = 2
  include 'included_region.inc'
  step = 5
  include 'included_region.inc'
  print *, sum(a)
end
