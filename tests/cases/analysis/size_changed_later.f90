! An array keeps the extents that it had on entry, whenever its size's variable changes.
program size_changed_later
  implicit none
  real :: a(4, 3)
  integer :: n
  a = 0
  n = 4
  call after(n, a)
  n = 4
  call again(n, a)
  print *, a
contains
  subroutine after(n, a)
    integer :: n, j
    real :: a(n, 3)
    !$acc parallel loop
    do j = 1, 3
      a(n, j) = j
    end do
    n = 2
  end subroutine

  subroutine again(n, a)
    integer :: n, j
    real :: a(n, 3)
10  continue
    !$acc parallel loop
    do j = 1, 3
      a(n, j) = a(n, j) + 10 * j
    end do
    n = n - 1
    if (n > 1) goto 10
  end subroutine
end program
