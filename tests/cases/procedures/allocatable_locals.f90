! Called procedures and blocks allocate their own arrays, and masks call procedures.
module work
  implicit none
  type :: pair
    integer :: n
    real, allocatable :: values(:)
  end type
contains
  real function scratch(n, x)
    integer, intent(in) :: n
    real, intent(in) :: x(:)
    real, allocatable :: w(:), v(:, :), one
    integer :: m, k, status
    m = n + 1
    allocate(w(0:m), v(2, m), stat=status)
    m = 0
    w = [(real(k), k = 0, n + 1)]
    v = 2
    allocate(one, source=1.5)
    scratch = sum(w) + sum(v) + size(w) + lbound(w, 1) + status + one
    deallocate(w)
    if (.not. allocated(w)) scratch = scratch + 1000
    w = x(:n) * 2
    w = [w, 7.0]
    w = w + 1
    scratch = scratch + sum(w)
    do k = 1, 2
      deallocate(v)
      exit
    end do
    if (allocated(v)) scratch = -1
  end function
  integer function chosen(n)
    integer, intent(in) :: n
    integer, allocatable :: a(:), b(:), c(:)
    type(pair) :: p
    integer :: k
    if (n > 2) then
      allocate(a(n))
    else
      allocate(a(-1:1))
    end if
    if (mod(n, 2) == 0) allocate(b, mold=a)
    a = 3
    chosen = sum(a) + lbound(a, 1)
    if (allocated(b)) chosen = chosen + 100 * size(b)
    do k = 1, n
      allocate(c(k), source=k)
      chosen = chosen + sum(c)
      deallocate(c)
    end do
    allocate(p%values(n))
    p%values = 2
    chosen = chosen + int(whole(p))
  end function
  real function whole(p)
    type(pair), intent(in) :: p
    whole = sum(p%values)
  end function
  pure function ramp(n, x) result(r)
    integer, intent(in) :: n
    real, intent(in) :: x(:)
    real, allocatable :: r(:)
    allocate(r(n))
    r = x(:n) + n
  end function
  pure logical function is_odd(n)
    integer, intent(in) :: n
    integer :: k
    is_odd = .false.
    do k = 1, n
      is_odd = .not. is_odd
    end do
  end function
  elemental logical function is_large(x)
    real, intent(in) :: x
    integer :: k
    is_large = .false.
    do k = 1, 3
      if (x > 4 * k) is_large = .not. is_large
    end do
  end function
end module

program main
  use work
  implicit none
  real :: x(9), r(9), s(9), g(3, 9), total
  integer :: c(9), i, j
  x = [(i * 1.5, i = 1, 9)]
  !$acc parallel loop
  do i = 1, 9 ! PARALLEL
    r(i) = scratch(i, x)
    c(i) = chosen(i)
    block
      real, allocatable :: t(:)
      t = ramp(i, x) * 2
      s(i) = sum(t) + sum(ramp(i - 1, x(2:)))
    end block
  end do
  print *, r, c, s
  g = 1
  !$acc kernels
  do concurrent (i = 1:9, is_odd(i) .and. sum(g(:, i)) > 2) ! PARALLEL
    c(i) = -i
  end do
  forall (i = 9:2:-1, j = 1:3, is_odd(c(i - 1) + j + 20))
    g(j, i) = g(j, i) * 2
    g(j, i) = g(j, i - 1) + i
  end forall
  forall (i = 1:9)
    where (g(:, i) > 5) g(:, i) = -g(:, i)
  end forall
  where (is_large(x))
    r = 0
  elsewhere (is_large(s))
    r = 1
  end where
  total = sum(x, mask=is_large(x))
  !$acc end kernels
  print *, c, g, r, total
end program
