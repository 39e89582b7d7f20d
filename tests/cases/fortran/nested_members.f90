! Members of members stay members, also inside several arrays.
program main
  implicit none
  type :: face
    integer :: next, normal(2)
  end type
  type :: vector
    real(8) :: x, y
  end type
  type :: cell
    type(face) :: faces(0:2)
    type(vector) :: flow
    integer :: flag
  end type
  type(cell) :: cells(6)
  integer :: i, k
  cells = [(cell([(face(mod(k + i, 6) + 1, [i, -k]), i = 1, 3)], vector(k, 0), 0), k = 1, 6)]
  !$acc parallel loop
  do k = 1, 6 ! PARALLEL
    do i = 0, 2
      cells(k)%flow%y = cells(k)%flow%y + cells(cells(k)%faces(i)%next)%flow%x * cells(k)%faces(i)%normal(2)
    end do
    cells(k)%faces%normal(1) = cells(k)%faces%next * 2
  end do
  !$acc kernels
  cells%flow%x = 1
  !$acc end kernels
  print *, cells
end program
