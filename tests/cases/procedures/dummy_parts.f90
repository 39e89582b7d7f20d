! Components, rows and bounds that reach a procedure through its dummies, and results whose size the caller works out.
module m
  implicit none
  type :: grid
    real, allocatable :: u(:, :), v(:, :)
    real, pointer :: p(:) => null(), q(:) => null()
    character(8) :: name = 'x'
  end type
  type :: row
    integer, allocatable :: vals(:)
  end type
  integer :: base = 3
contains
  subroutine sweep(g, j)
    type(grid) :: g
    integer :: j
    g%u(:, j) = g%v(:, j) + lbound(g%u, 1)
  end subroutine
  subroutine flip(g)
    type(grid) :: g
    g%p = g%p(size(g%q):1:-1)
  end subroutine
  integer function rowsum(rs, i)
    type(row) :: rs(:)
    integer :: i
    rowsum = inner(rs(i))
  end function
  integer function inner(r)
    type(row) :: r
    inner = sum(r%vals) + ubound(r%vals, 1)
  end function
  recursive integer function walk(n) result(r)
    integer, intent(in) :: n
    integer :: acc, t(n)
    acc = base
    t = n
    call add()
    r = acc + size(t)
  contains
    recursive subroutine add()
      if (n > 1) acc = acc + walk(n - 1) + t(1)
    end subroutine
  end function
  function evens(x) result(e)
    integer, intent(in) :: x(:)
    integer :: e(count(mod(x, 2) == 0))
    e = 1
  end function
  subroutine twod(a, sizes)
    integer :: sizes(2), a(sizes(1), sizes(2))
    a(2, 2) = size(a)
  end subroutine
  pure integer function at(a, i)
    integer, intent(in) :: a(:), i
    at = a(i)
  end function
end module
program main
  use m
  type(grid) :: g
  type(row) :: rs(20)
  real, target :: buf(10)
  integer :: r(20), w(6, 20), i, k
  allocate(g%u(0:4, 20), g%v(5, 20)); g%v = 2
  buf = [(i, i = 1, 10)]; g%p => buf; g%q => buf
  do i = 1, 20
    rs(i)%vals = [(k, k = 1, i)]
  end do
  w = 2
  !$acc parallel loop
  do i = 1, 20 ! PARALLEL
    call sweep(g, i)
    call twod(w(:, i), [2, 3])
    r(i) = rowsum(rs, i) + walk(mod(i, 4) + 1) + sum(evens(w(1:3, i) + i))
  end do
  !$acc kernels
  call flip(g)
  r = r + at(r, 1)
  forall (i = 1:20) r(i) = at(r, 21 - i)
  !$acc end kernels
  print *, r, buf, sum(g%u), w(:, 3)
end program
