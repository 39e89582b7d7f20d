! Solves along the first dimension of grids keep the serial program's bits: through a call, with gaps, with bands.
module solvers
  implicit none
contains
  pure subroutine smooth(n, line, weight)
    !$acc routine seq
    integer, intent(in) :: n
    real, intent(inout) :: line(n)
    real, intent(in) :: weight(n)
    integer :: i
    do i = 2, n
      line(i) = blend(line(i), line(i - 1), weight(i))
    end do
  end subroutine

  pure real function blend(new, old, weight)
    !$acc routine seq
    real, intent(in) :: new, old, weight
    blend = new
    if (weight > 0.2) blend = weight*old + (1 - weight)*new
  end function

  subroutine smooth_all(u, w)
    real, intent(inout) :: u(:, :, :)
    real, intent(in) :: w(:, :, :)
    integer :: i, j, k
    !$acc kernels
    do concurrent(k=1:size(u, 3), j=1:size(u, 2))  ! PARALLEL
      do i = size(u, 1) - 1, 1, -1
        u(i, j, k) = blend(u(i, j, k), u(i + 1, j, k), w(i, j, k))
      end do
    end do
    !$acc end kernels
  end subroutine

  subroutine run(n, m)
    integer, intent(in) :: n, m
    real(8) :: band(n, m, 5), x(n, m), upper(n), far(n), pivot, lower
    real :: u(n, m, 2), w(n, m, 2)
    complex(8) :: z(0:n, m)
    integer :: i, j, k
    do concurrent(j=1:m, i=1:n)
      band(i, j, :) = [0.1d0, -1d0, 6d0, -0.7d0, 0.2d0] + mod(i*7 + j, 13)/50d0
      x(i, j) = mod(i + j*3, 17)
      u(i, j, :) = [mod(i*j, 9), i]
      w(i, j, :) = mod(i + 2*j, 10)/11.0
    end do
    z = (1d0, 0.5d0)

    !$acc parallel loop private(upper, far)
    do j = 1, m  ! PARALLEL
      upper(1:2) = band(1:2, j, 4)/band(1:2, j, 3)
      far(1:2) = band(1:2, j, 5)/band(1:2, j, 3)
      do i = 3, n
        lower = band(i, j, 2) - band(i, j, 1)*upper(i - 2)
        pivot = 1/(band(i, j, 3) - band(i, j, 1)*far(i - 2) - lower*upper(i - 1))
        upper(i) = (band(i, j, 4) - lower*far(i - 1))*pivot
        far(i) = band(i, j, 5)*pivot
        x(i, j) = (x(i, j) - band(i, j, 1)*x(i - 2, j) - lower*x(i - 1, j))*pivot
      end do
      do i = n - 2, 1, -1
        x(i, j) = x(i, j) - upper(i)*x(i + 1, j) - far(i)*x(i + 2, j)
      end do
    end do

    !$acc parallel loop collapse(2)
    do k = 1, 2
      do j = 1, m
        call smooth(n, u(:, j, k), w(:, j, k))
      end do
    end do
    call smooth_all(u(::2, :, :), w(::2, :, :))

    ! The inner index is needed afterwards.
    !$acc kernels
    do j = 1, m
      do i = 1, n - 1
        z(i, j) = z(i - 1, j)*(0.6d0, 0.7d0) + x(i, j)
      end do
      z(i, j) = z(i - 1, j)*2
    end do
    !$acc end kernels
    print '(3z17)', iparity(transfer(x, [0_8])), iparity(transfer(u, [0])), iparity(transfer(z, [0_8]))
  end subroutine
end module

program line_solves
  use solvers
  call run(2, 3)
  call run(19, 64)
  call run(141, 37)
end program
