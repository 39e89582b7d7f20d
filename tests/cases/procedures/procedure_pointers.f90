! Procedures as arguments and behind pointers: chosen in the region, by the host, and for each element of an array.
module rules
  implicit none
  abstract interface
    integer function rule(x)
      integer, intent(in) :: x
    end function
  end interface
  type :: stage
    integer :: bias = 1
    procedure(rule), pointer, nopass :: apply => twice
    procedure(biased), pointer :: finish => null()
  end type
contains
  integer function twice(x)
    integer, intent(in) :: x
    twice = 2 * x
  end function
  integer function square(y)
    integer, intent(in) :: y
    square = y * y
  end function
  integer function biased(this, x)
    class(stage), intent(in) :: this
    integer, intent(in) :: x
    biased = x + this%bias
  end function
  recursive integer function repeated(f, times, x) result(y)
    procedure(rule) :: f
    integer, intent(in) :: times, x
    y = x
    if (times > 0) y = mod(f(x=repeated(f, times - 1, x)), 1000)
  end function
  integer function either(given, takes_it)
    type(stage), intent(in) :: given
    logical, intent(in) :: takes_it
    procedure(rule), pointer :: own
    own => twice
    if (takes_it) own => given%apply
    either = own(3)
  end function
  pure subroutine give_default(given)
    type(stage), intent(inout) :: given
    given%finish => biased
  end subroutine
  subroutine tabulate(f, table)
    procedure(rule) :: f
    integer, intent(out) :: table(:)
    integer :: i
    !$acc parallel loop
    do i = 1, size(table) ! PARALLEL
      table(i) = f(i) + repeated(f, 2, i) + repeated(square, 1, i)
    end do
  end subroutine
end module

integer function negated(x)
  integer, intent(in) :: x
  negated = -x
end function

subroutine old_style(f, table)
  integer f, table(40), i
  !$acc kernels
  do i = 1, 40 ! PARALLEL
    table(i) = f(i) / 2
  end do
  !$acc end kernels
end subroutine

program main
  use rules
  implicit none
  integer, external :: negated
  type(stage) :: stages(40)
  integer :: table(40), i
  call tabulate(twice, table)
  print *, sum(table)
  call tabulate(successor, table)
  print *, sum(table)
  call old_style(negated, table)
  print *, sum(table)
  do i = 1, 40
    if (mod(i, 3) == 0) stages(i)%apply => square
    if (mod(i, 2) == 0) call give_default(stages(i))
  end do
  !$acc parallel loop
  do i = 1, 40 ! PARALLEL
    table(i) = stages(i)%apply(i) + either(stages(i), i > 30)
    if (associated(stages(i)%finish)) table(i) = stages(i)%finish(table(i))
  end do
  print *, table
contains
  integer function successor(x)
    integer, intent(in) :: x
    successor = x + 1
  end function
end program
