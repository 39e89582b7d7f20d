! The launcher fits each block to lengths that only the run knows.
program odd_shapes
  implicit none
  integer :: shapes(3, 7), at
  shapes = reshape([1, 1, 300, 3, 500, 2, 5, 5, 70, 20, 3, 9, 70, 9, 2, 33, 33, 3, 2, 0, 4], shape(shapes))
  do at = 1, size(shapes, 2)
    call try(shapes(1, at), shapes(2, at), shapes(3, at))
  end do
contains
  subroutine try(l, m, n)
    integer, intent(in) :: l, m, n
    integer :: a(l, m, n), b(l, m, n), turned(m, l), square(l, l), column(n), i, j, k, total, lowest, place
    !$acc parallel loop collapse(3) vector_length(256)
    do k = 1, n
      do j = 1, m
        do i = 1, l ! PARALLEL
          a(i, j, k) = mod(7*i + 3*j*k, 23)
        end do
      end do
    end do
    !$acc parallel loop collapse(3) vector_length(32)
    do k = 1, n
      do j = 1, 1
        do i = 1, l ! PARALLEL
          if (m > 0) a(i, j, k) = a(i, j, k) + k
        end do
      end do
    end do
    !$acc parallel loop gang
    do j = 1, m
      !$acc loop vector
      do i = 1, l ! PARALLEL
        a(i, j, n) = a(i, j, n) + j
      end do
    end do
    total = 0
    lowest = 99
    place = 0
    !$acc kernels
    total = sum(a*a)
    do j = 1, m
      do i = 1, l ! PARALLEL
        if (a(i, j, 1) < lowest) then
          lowest = a(i, j, 1)
          place = i + 1000*j
        end if
      end do
    end do
    turned = transpose(a(:, :, 2))
    square = matmul(a(:, :, 1), turned)
    !$acc end kernels
    !$acc parallel loop collapse(2) private(column)
    do j = 1, m
      do i = 1, l ! PARALLEL
        column(1) = a(i, j, 1)
        do k = 2, n
          column(k) = mod(3*column(k - 1) + a(i, j, k), 101)
        end do
        b(i, j, :) = column(n:1:-1)
      end do
    end do
    print *, total, lowest, place, weighed(b, size(b)), weighed(turned, l*m), weighed(square, l*l)
  end subroutine

  integer(8) function weighed(values, count)
    integer, intent(in) :: count, values(count)
    integer :: at
    weighed = sum([(int(at, 8)*values(at), at=1, count)])
  end function
end program
