! No one copy serves every value of `j`, so the callee would get the host's values.
! stops: passes a copy of 'rows(j)%p%x'
program main
  implicit none
  type :: point
    integer :: x, y
  end type
  type :: row
    type(point), allocatable :: p(:)
  end type
  type(row) :: rows(1)
  integer :: j
  allocate(rows(1)%p(8), source=point(1, 2))
  print *, (total(rows(j)%p%x), j = 1, 1)
  !$acc data copy(rows(1)%p)
  print *, (total(rows(j)%p%x), j = 1, 1)
  !$acc end data
contains
  integer function total(w)
    integer :: w(:)
    !$acc kernels
    total = sum(w)
    !$acc end kernels
  end function
end program
