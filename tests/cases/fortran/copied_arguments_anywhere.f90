! Copies that gfortran would make keep the device's values, whatever is called and wherever the call stands.
module shapes
  implicit none
  type :: point
    integer :: x, y, v(2)
  end type
  type, extends(point) :: heavy
    integer :: mass
  end type
  type :: tool
    procedure(change), pointer, nopass :: act => null()
  end type
  type, extends(tool) :: sharp
  contains
    procedure :: cut
  end type
  interface operator(.dot.)
    module procedure dot
  end interface
contains
  subroutine change(w, by)
    integer :: w(:), by, i
    !$acc parallel loop
    do i = 1, size(w)
      w(i) = w(i) + by * i
    end do
  end subroutine
  subroutine cut(self, w)
    class(sharp) :: self
    integer :: w(:)
    call change(w, 3)
  end subroutine
  integer function total(w)
    integer, contiguous, intent(in) :: w(:)
    integer :: i
    total = 0
    !$acc parallel loop reduction(+:total)
    do i = 1, size(w)
      total = total + w(i) * i
    end do
  end function
  integer function bumped(w)
    integer :: w(:)
    call change(w, 1)
    bumped = total(w)
  end function
  integer function dot(a, b)
    integer, intent(in) :: a(:), b(:)
    dot = total(a) * 3 + total(b)
  end function
  subroutine swap(w)
    type(point) :: w(:)
    !$acc kernels
    w%x = w%x + w%y
    !$acc end kernels
  end subroutine
  subroutine leave(w, *)
    integer :: w(:)
    call change(w, 5)
    return 1
  end subroutine
  subroutine through(f, c, any)
    procedure(change) :: f
    class(point) :: c(:)
    class(*) :: any(:)
    call f(c(1:5:2)%x, 2)
    call swap(c(2:))
    select type (any)
    type is (integer)
      print *, total(any(::2))
    type is (point)
      call change(any%y, 4)
    end select
  end subroutine
end module

integer function bare(w, n)
  integer :: n, w(n), i
  bare = 0
  !$acc parallel loop reduction(+:bare)
  do i = 1, n
    bare = bare + w(i)
    w(i) = w(i) + 1
  end do
end function

program main
  use shapes, dot_type => point
  implicit none
  type(dot_type) :: p(6), q(3, 4)
  type(heavy) :: h(5)
  type(tool) :: plain
  class(tool), allocatable :: made
  procedure(change), pointer :: pointer
  integer :: a(0:3, 5), b(6), picks(3) = [5, 1, 3], sums(4), bare, i, j, loc
  p = [(dot_type(i, 2 * i, [i, -i]), i = 1, 6)]
  q = reshape([p, p], [3, 4])
  h = heavy(1, 2, [3, 4], 5)
  a = 1
  b = 2
  loc = 2
  pointer => change
  plain%act => change
  allocate(sharp :: made)
  !$acc data copy(p, q, h, a, b)
  !$acc kernels
  p%x = p%x * 10
  q%y = q%y + 100
  h%x = 7
  a = a + 20
  b = b * p%x
  !$acc end kernels
  call pointer(p%x, 1)
  call plain%act(q(loc, :)%y, 2)
  select type (made)
  type is (sharp)
    call made%cut(p(6:1:-2)%y)
  end select
  call through(change, h, b)
  call through(change, h, p)
  i = bare(p%x, 6)
  print *, i, total(b(picks)), total(a(1, picks(2:) + 1)), total(p(picks)%x), total(p(size(picks):2)%x), p%x .dot. p%y
  choice: if (total(p%x) < 0) then
    print *, 'first'
  else if (bumped(p%y) < 0) then choice
    print *, 'second'
  else if (bumped(p%y) > 0) then choice
    print *, total(p%y)
  else choice
    print *, 'last'
  end if choice
  select case (total(p%x) / 1000)
  case (0)
    print *, 'stale'
  case default
    print *, 'fresh'
  end select
  do while (bumped(p%v(2)) < 400)
    j = total(p%v(2))
  end do
  do 20 i = 1, 2
    do 20 j = 1, total(q(1:1, 1)%y) / 50
20 call change(p%v(1), j)
  associate (value => total(p%v(1)), other => 1)
    print *, value
  end associate
  call leave(p%y, *30)
  print *, 'not left'
30 sums = [(total(a(j, :)), j = 0, 3)]
  print *, sums, (total(q(:, j)%y), total(q(j, :)%y), j = 1, 3), (total(p%v(j)), j = 1, 2), (total(p(:j)%x), j = 0, 2)
  write (*, *, err=40) total(p%x)
40 continue
  !$acc end data
  p(1)%y = bumped(p%x)
  print *, p, q, h, a, b
end program
