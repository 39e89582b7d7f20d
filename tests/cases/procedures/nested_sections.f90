! A component of a derived type, as an array, whose size does not divide that of the type around it.
module nested
  type v
    real(8) :: x, y, z
  end type
  type node
    type(v) :: at
    real(8) :: a, b
  end type
  type holder
    type(node), pointer :: n(:)
    type(holder), pointer :: next => null()
  end type
contains
  real(8) function f(p)
    type(v), intent(in) :: p(3)
    f = p(1)%x + p(2)%y + p(3)%z
  end
  recursive real(8) function g(p, k) result(r)
    type(v), intent(in) :: p(:)
    r = p(k)%x + p(k)%z
    if (k > 1) r = r + g(p, k-1)
  end
end module
program nested_sections
  use nested
  type(node), target :: n(9)
  type(holder), target :: h(2)
  type(holder), pointer :: q
  real(8) :: y(7), z(2)
  do i = 1, 9
    n(i) = node(v(i,2*i,3*i), -1, -2)
  end do
  h(1)%n => n(1:3); h(2)%n => n(5:7); h(1)%next => h(2)
  !$acc parallel loop
  do i = 1, 7 ! PARALLEL
    y(i) = f(n(i:i+2)%at) + g(n(i:i+2)%at, 3) + n(i)%a*n(i)%b
  end do
  !$acc parallel loop private(q)
  do i = 1, 2 ! PARALLEL
    q => h(i); z(i) = 0
    do while (associated(q))
      z(i) = z(i) + f(q%n%at) + g(q%n%at, 3); q => q%next
    end do
  end do
  print '(9f7.1)', y, z
end
