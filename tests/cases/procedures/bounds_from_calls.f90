! The size of a function's result comes from a call that uses only the shape of its argument.
module sizes
  implicit none
contains
  pure integer function length(unused, v)
    integer, intent(in) :: unused, v(:)
    length = 3
  end function

  pure function ramp(n) result(values)
    integer, intent(in) :: n
    integer, allocatable :: values(:)
    integer :: k
    allocate(values(n))
    values = [(k, k = 1, n)]
  end function

  pure integer function total(n, v)
    integer, intent(in) :: n, v(4)
    integer :: work(length(n, v), n)
    work = n
    total = sum(work) + size(work, 1)
  end function
end module

program bounds_from_calls
  use sizes
  implicit none
  integer :: y(5), v(4), i
  v = 1
  !$acc parallel loop
  do i = 1, 5 ! PARALLEL
    y(i) = sum(ramp(length(9, v) + 1)) + total(i, v)
  end do
  print *, y
end program
