program ragged_rows
  implicit none
  type row
    integer :: length
    real(8), allocatable :: values(:)
  end type
  type(row) :: rows(9)
  real(8) :: sums(9)
  integer :: i, j
  do i = 1, 9
    rows(i)%length = 5 * i
    allocate(rows(i)%values(0:5 * i - 1))
    rows(i)%values = [(i + j, j = 1, 5 * i)]
  end do
  !$acc parallel loop
  do i = 1, 9 ! PARALLEL
    sums(i) = 0
    do j = 0, rows(i)%length - 1
      sums(i) = sums(i) + rows(i)%values(j)
      rows(i)%values(j) = sums(i)
    end do
  end do
  print '(9f8.0)', sums
  do i = 1, 9
    !$acc enter data copyin(rows(i)%values)
  end do
  !$acc kernels
  do i = 1, 9
    do j = lbound(rows(i)%values, 1), ubound(rows(i)%values, 1)
      rows(i)%values(j) = rows(i)%values(j) - size(rows(i)%values)
    end do
  end do
  !$acc end kernels
  do i = 1, 9
    !$acc exit data copyout(rows(i)%values)
  end do
  print '(9f8.0)', (sum(rows(i)%values), i = 1, 9)
end
