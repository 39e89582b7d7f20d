! A sum into an element keeps what it has added when a jump leaves its loop.
program sum_cut_short
  implicit none
  integer :: a(100, 40), b(40), i, j
  a = reshape([(mod(i*7, 31), i=1, size(a))], shape(a))
  b = 5
  !$acc kernels
  rows: do j = 1, 40 ! PARALLEL
    do i = 1, 100 ! SEQUENTIAL
      if (a(i, j) == 30 .and. i > 80) cycle rows
      b(j) = b(j) + a(i, j)
    end do
    do i = 1, 100
      a(i, j) = a(i, j) + 1
    end do
  end do rows
  !$acc end kernels
  print *, sum(b), sum(a)
end program
