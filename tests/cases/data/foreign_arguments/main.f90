module work
  use kinds
  implicit none
contains
  subroutine twice(w, n)
    integer :: n, w(n)
    !$acc kernels
    w = 2 * w
    !$acc end kernels
  end subroutine
  subroutine add(w, from)
    integer :: w(:, :), from(*)
    !$acc kernels present(w)
    w = w + from(2)
    !$acc end kernels
  end subroutine
  subroutine dense(w)
    integer, contiguous :: w(:)
    !$acc kernels
    w = w + 7
    !$acc end kernels
  end subroutine
  subroutine swap(w)
    type(pair) :: w(:)
    integer :: i
    !$acc parallel loop
    do i = 1, size(w)
      w(i) = pair(w(i)%b, w(i)%a)
    end do
  end subroutine
  integer function total(w)
    integer, intent(in) :: w(:)
    !$acc kernels
    total = sum(w)
    !$acc end kernels
  end function
end module

program main
  use library
  use work
  implicit none
  integer, pointer :: x(:), y(:, :), t(:, :)
  type(pair), pointer :: q(:)
  type(particle), target :: own(4)
  type(box) :: b
  integer :: a(8) = 1, rows(2) = [3, 1], rank = 2, i
  character(8) :: form

  call get_command_argument(1, form)
  allocate(pairs(4))
  own = particle(4, 5, 6)
  x => p%x
  y => grid%y
  t => table
  q => pairs
  !$acc data copy(x, y, t, q, a)
  !$acc kernels
  x = x + 1
  y = y + 1
  t = t + 1
  a = [(i, i = 1, 8)]
  q%a = 9
  !$acc end kernels
  if (form == 'watched') then
    if (total(p%x) > 0) print *, 'goes on'
  end if
  call twice(p%x, 8)
  if (rank > 0) call twice(p(rank:6:2)%x, 3)
  call twice(p(5:4)%x, 0)
  call add(grid(:3, 2:)%y, table(1, rank))
  call dense(table(rank, :))
  call swap(pairs)
  print *, total(p%x), total(a(picks)), total(table(rows, 1)), total(p(picks)%x)
  ! None of these is a copy of data on the device.
  call twice(own%v(2), 4)
  call twice(b%cells(1, 2), 4)
  call twice(b%cells, 16)
  print *, total(weights), total(ramp(rows)), total(p(1)%v)
  !$acc end data
  print '(*(i4))', p%x, grid%y, table, q%a, own%v(2), b%cells, calls
end program
