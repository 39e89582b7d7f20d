subroutine double(w, n)
  integer :: n, w(n)
  !$acc kernels
  w = 2 * w
  !$acc end kernels
end subroutine

module tallies
  implicit none
  type :: tally
    integer :: n = 0
  contains
    procedure :: add
    generic :: operator(+) => add
  end type
  interface assignment(=)
    module procedure fill
  end interface
contains
  integer function total(w)
    integer, intent(in) :: w(:)
    !$acc kernels
    total = sum(w)
    !$acc end kernels
  end function
  integer function add(self, w)
    class(tally), intent(in) :: self
    integer, intent(in) :: w(:)
    add = self%n + total(w)
  end function
  subroutine fill(w, from)
    integer, intent(inout) :: w(:)
    type(tally), intent(in) :: from
    !$acc kernels
    w = from%n
    !$acc end kernels
  end subroutine
end module

program main
  use library
  use tallies
  implicit none
  type :: point
    integer :: x, y
  end type
  type(point) :: p(8) = point(1, 2)
  type(solver) :: s
  type(tally) :: t
  integer :: a(4, 4) = 1, k, first
  integer, pointer :: none(:) => null()
  character(20) :: form
  first(k) = total(p(:k)%x)

  call get_command_argument(1, form)
  if (form == 'host') call forms(['module  ', 'binding ', 'gaps    ', 'function', 'target  ', 'free    '])
  !$acc data copy(p, a)
  !$acc kernels
  p%x = 5
  !$acc end kernels
  call forms([form])
  !$acc end data
contains
  subroutine forms(names)
    character(*) :: names(:)
    integer, allocatable :: fresh(:)
    if (any(names == 'module')) call relay(p%x)
    if (any(names == 'binding')) call s%run(p%x)
    if (any(names == 'gaps')) call through(a(1, :))
    if (any(names == 'function')) print '(i0)', first(3)
    if (any(names == 'target')) p%x = t
    if (any(names == 'free')) call double(a(1, :), 4)
    if (any(names == 'reused')) then
      call look(a(1, :), 4)
      fresh = [3, 4, 5, 6]
      call double(fresh, 4)
      print '(i0)', sum(fresh)
    end if
    if (any(names == 'sound')) then
      print '(i0)', t + p%x
      call through(a(:, 1))
      call ignore(p%x)
      call ignore(none)
      call any_rank(a)
    end if
  end subroutine
  subroutine look(w, n)
    integer, intent(in) :: n, w(n)
    print '(i0)', w(n)
  end subroutine
  subroutine through(w)
    integer :: w(:)
    call relay(w)
  end subroutine
  subroutine any_rank(w)
    integer :: w(..)
    call ignore(w)
  end subroutine
end program
