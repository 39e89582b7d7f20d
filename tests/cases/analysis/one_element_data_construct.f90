! The clauses name the last elements where they mean the arrays, and an `update` needs them whole.
! warns: image
program one_element_data_construct
  integer, parameter :: rows = 30, columns = 8
  integer :: image(rows, columns)
  integer, allocatable :: weight(:), total(:)
  weight = [(i, i = 1, rows)]
  total = [(-1, i = 1, rows + 1)]
  !$acc data create(image(rows, columns)) copyin(weight(rows)) copyout(total(rows))
  do j = 1, columns
    !$acc parallel loop
    do i = 1, rows ! PARALLEL
      image(i, j) = weight(i) * j
      total(i) = image(i, j) + 1
    end do
    !$acc update self(image(:, j))
  end do
  !$acc end data
  print *, sum(image), sum(total)
end program
