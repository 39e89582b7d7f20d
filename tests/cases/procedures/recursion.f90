! Recursion, direct and mutual, with arrays, structures, optional arguments and results that are arrays.
module recursions
  implicit none
  integer :: modulus = 97
  type :: span
    integer :: first, last
  end type
contains
  recursive integer function factorial(n) result(f)
    integer, intent(in) :: n
    f = 1
    if (n > 1) f = mod(n * factorial(n - 1), modulus)
  end function
  recursive subroutine sort(a)
    integer, intent(inout) :: a(:)
    integer :: i, low
    if (size(a) < 2) return
    low = 1
    do i = 2, size(a)
      if (a(i) < a(1)) then
        low = low + 1
        a([low, i]) = a([i, low])
      end if
    end do
    a([1, low]) = a([low, 1])
    call sort(a(:low - 1))
    call sort(a(low + 1:))
  end subroutine
  recursive logical function is_even(n) result(is)
    integer :: n
    is = .true.
    if (n > 0) is = is_odd(n - 1)
  end function
  recursive logical function is_odd(n) result(is)
    integer :: n
    is = .false.
    if (n > 0) is = is_even(n - 1)
  end function
  recursive subroutine halves(s, total, weight)
    type(span), intent(in) :: s
    integer, intent(inout) :: total
    integer, intent(in), optional :: weight
    if (s%first < 0) return
    if (s%first > 3) call halves(span(s%first / 2, 1), total, 2)
    total = total + s%last
    if (present(weight)) total = total * weight
  end subroutine
  recursive function powers(n) result(pair)
    integer, intent(in) :: n
    integer :: pair(2)
    pair = 1
    if (n > 0) pair = powers(n - 1) * [2, 3]
  end function
  recursive subroutine count_paths(n, a, total)
    integer :: n, a(n), total, k
    total = total + a(n)
    do k = 1, n - 1
      call count_paths(k, a, total)
    end do
  end subroutine
end module

program main
  use recursions
  implicit none
  integer :: rows(40, 9), found(40), i, total
  rows = reshape([(mod(i * 37, 101), i = 1, 360)], shape(rows))
  !$acc parallel loop private(total)
  do i = 1, 40 ! PARALLEL
    call sort(rows(i, :))
    total = factorial(mod(i, 9)) + merge(100, 0, is_even(mod(i, 7))) + sum(powers(mod(i, 5)))
    call halves(span(i, 5), total)
    call count_paths(4, rows(i, 2:5), total)
    found(i) = total
  end do
  print *, found, rows(7, :)
end program
