! Rows with several inner loops, from one long row to many short ones, so that each of the launcher's versions runs.
! flags: -stdpar
program rows
  implicit none
  call poles(1, 4200, 17)
  call poles(3, 700, 17)
  call poles(600, 5, 2)
  call planes(1, 300, 250)
  call planes(40, 30, 20)
  call planes(500, 2, 3)
  call old_sizes(37, 5, 21)
contains
  subroutine poles(rows, length, height)
    integer, intent(in) :: rows, length, height
    real(8) :: x(height, length, rows), y(height, length, rows), north, south
    integer :: i, k
    x = reshape([(mod(7*i, 11), i=1, size(x))], shape(x))
    y = 0
    do concurrent(i=1:rows) ! PARALLEL
      north = 0
      south = 0
      do k = 2, length - 1
        north = north + x(1, k, i)
        south = south + x(height, k, i)*2
      end do
      do k = 1, length
        y(1, k, i) = north + k
        y(height, k, i) = south - i
      end do
    end do
    print '(f20.1)', sum(y*x)
  end subroutine

  subroutine planes(rows, m, n)
    integer, intent(in) :: rows, m, n
    real(8) :: a(m, n, rows), total(rows), top(rows)
    integer :: t
    a = reshape([(mod(13*t, 1009), t=1, size(a))], shape(a))
    !$acc kernels
    do t = 1, rows ! PARALLEL
      total(t) = sum(a(:, :, t))
      top(t) = maxval(a(:, :, t))
    end do
    !$acc end kernels
    print '(2f20.1)', sum(total*[(t, t=1, rows)]), sum(top)
  end subroutine

  subroutine old_sizes(l, m, n)
    integer, intent(in) :: l, m, n
    integer :: a(l, m, n), i, j, k, total
    total = 0
    !$acc parallel loop gang num_gangs(4) num_workers(8) vector_length(32) reduction(+:total) copyout(a)
    do k = 1, n ! PARALLEL
      !$acc loop worker
      do j = 1, m ! PARALLEL
        !$acc loop vector
        do i = 1, l ! PARALLEL
          a(i, j, k) = i + j*k
          total = total + i*j - k
        end do
      end do
    end do
    print *, total, sum(a*a)
  end subroutine
end program
