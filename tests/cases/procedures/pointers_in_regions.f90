! Pointers get their targets inside regions: in the loop itself, in a called procedure, and through a pointer dummy.
module views
  implicit none
  type :: cell
    integer :: mass, spare(2)
  end type
contains
  subroutine choose(p, a, b, takes_first)
    integer, pointer :: p(:)
    integer, target :: a(:), b(:)
    logical, intent(in) :: takes_first
    if (takes_first) then
      p => a
    else
      p(0:) => b(size(b):1:-1)
    end if
  end subroutine
  integer function trace(flat)
    integer, target :: flat(9)
    integer, pointer :: square(:, :)
    square(1:3, 1:3) => flat
    trace = square(1, 1) + square(2, 2) + square(3, 3) + square(1, 2)
  end function
end module

program main
  use views
  implicit none
  integer, target :: a(9, 50), b(50, 9)
  type(cell), target :: cells(50)
  integer, pointer :: row(:), old(:), new(:), swap(:), one
  type(cell), pointer :: own
  integer :: found(50), i, step
  a = reshape([(mod(i * 7, 23), i = 1, 450)], shape(a))
  b = transpose(a) + 1
  cells = cell(1, 2)
  !$acc parallel loop private(row)
  do i = 1, 50 ! PARALLEL
    call choose(row, a(:, i), b(i, :), mod(i, 2) == 0)
    row(2) = row(1) + lbound(row, 1)
    found(i) = sum(row) + trace(a(:, i))
    nullify(row)
    if (i > 40) row => a(2:3, i)
    if (associated(row, a(2:3, i))) found(i) = -found(i)
  end do
  print *, found, sum(a), sum(b)

  !$acc parallel loop
  do i = 1, 50 ! PARALLEL
    own => cells(i)
    one => own%spare(2)
    one = one + i
    own%mass = own%mass + cells(i)%spare(2)
  end do
  print *, sum(cells%mass), sum(cells%spare(2))

  old => a(:, 1)
  new => a(:, 2)
  !$acc serial
  do step = 1, 3
    new = old + step
    swap => old
    old => new
    new => swap
  end do
  !$acc end serial
  print *, a(:, 1:2)
end program
