! Polymorphic arrays, optional dummies and components, and regions inside `select type` of a `class(*)`.
module m
  implicit none
  type :: base
    integer :: k = 1
  contains
    procedure :: get
    procedure, nopass :: id
  end type
  type, extends(base) :: more
    integer :: j = 5
    integer, allocatable :: w(:)
    class(base), allocatable :: inner
  contains
    procedure :: get => get_more
    procedure, nopass :: id => id2
  end type
  integer, allocatable :: store(:)
  integer :: cnt = 12
contains
  integer function id(); id = 1; end function
  integer function id2(); id2 = 2; end function
  recursive integer function get(s, i)
    class(base), intent(in) :: s
    integer, intent(in) :: i
    get = s%k + i + s%id()
  end function
  recursive integer function get_more(s, i) result(g)
    class(more), intent(in) :: s
    integer, intent(in) :: i
    g = s%j * i
    if (allocated(s%w)) g = g + s%w(2)
  end function
  subroutine reset(s)
    class(base), intent(out) :: s
  end subroutine
  subroutine work(a, r, o)
    class(base) :: a(:)
    class(base), optional :: o
    integer :: r(:), i
    !$acc parallel loop
    do i = 1, size(a) ! PARALLEL
      r(i) = a(i)%id() + a(i)%k
      if (present(o)) r(i) = r(i) + o%get(i)
    end do
  end subroutine
  subroutine star(x)
    class(*) :: x(:)
    integer :: i
    select type (y => x)
    type is (real(8))
      !$acc parallel loop
      do i = 1, size(y) ! PARALLEL
        y(i) = y(i) * 2
      end do
    type is (integer)
      !$acc kernels
      y = y + 1
      !$acc end kernels
    class is (base)
      !$acc parallel loop
      do i = 1, size(y) ! PARALLEL
        y(i)%k = y(i)%id() + i
      end do
    end select
  end subroutine
  subroutine fill()
    integer :: i
    store = [(i, i = 1, cnt)]
  end subroutine
  subroutine deep(s, r)
    class(more) :: s
    integer :: r(:), i
    !$acc parallel loop
    do i = 1, size(r) ! PARALLEL
      r(i) = s%inner%get(i)
    end do
  end subroutine
end module
program main
  use m
  type(base) :: b(10)
  type(more) :: e(10), one
  integer :: r(10)
  real(8) :: d(10) = 1
  one%w = [4, 9]
  call work(b, r); print *, r
  call work(e, r, one); print *, r
  call work(e(::2), r, b(1)); print *, r
  call star(d); call star(r); call star(e); print *, d(1), r(1), e%k
  allocate(one%inner, source=e(3))
  call deep(one, r); print *, r
  !$acc serial
  call fill()
  call reset(b(2))
  !$acc end serial
  print *, store
end program
