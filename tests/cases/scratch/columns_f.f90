! Blocks of columns, and elements, whose scratch arrays are automatic arrays of a called routine.
module physics
  implicit none
contains
  ! One loop over the columns holds the vertical loops.
  subroutine one_loop(first, last, width, levels, t, q)
    !$acc routine vector
    integer, intent(in) :: first, last, width, levels
    real(8), intent(inout) :: t(width, levels), q(width, levels, 2)
    real(8) :: flux(width, 0:levels), top(width), kinds(width, 2)
    integer :: i, k, m
    !$acc loop vector
    do i = first, last ! PARALLEL
      flux(i, 0) = 0
      top(i) = t(i, 1)
      kinds(i, :) = [2, 3]
      do k = 1, levels
        flux(i, k) = flux(i, k - 1) + t(i, k)
      end do
      do m = 1, 2
        do k = levels, 1, -1
          q(i, k, m) = q(i, k, m) + flux(i, k - 1)*kinds(i, m) + top(i)
        end do
      end do
    end do
  end subroutine

  ! The loops over the columns are innermost.
  subroutine many_loops(last, width, levels, t)
    !$acc routine vector
    integer, intent(in) :: last, width, levels
    real(8), intent(inout) :: t(width, levels)
    real(8) :: above(width), slope(width, levels), weights(2), scale
    integer :: i, k
    weights = [2, 5]
    !$acc loop vector
    do i = 1, last ! PARALLEL
      above(i) = 0
    end do
    do k = 1, levels
      scale = weights(mod(k, 2) + 1)
      if (k == 40) exit
      !$acc loop vector
      do i = 1, last ! PARALLEL
        slope(i, k) = t(i, k) - above(i)
        above(i) = t(i, k)*scale
      end do
    end do
    do k = min(levels, 39) - 1, 1, -1
      !$acc loop vector
      do i = 1, last ! PARALLEL
        t(i, k) = t(i, k + 1) + slope(i, k)
      end do
    end do
  end subroutine

  ! A column reads what its neighbour has left, so the loops must stay apart.
  subroutine neighbours(last, width, levels, t)
    !$acc routine vector
    integer, intent(in) :: last, width, levels
    real(8), intent(inout) :: t(width, levels)
    real(8) :: edge(0:width)
    integer :: i, k
    do k = 1, levels
      edge(0) = k
      !$acc loop vector
      do i = 1, last ! PARALLEL
        edge(i) = t(i, k)
      end do
      !$acc loop vector
      do i = 1, last ! PARALLEL
        t(i, k) = edge(i) - edge(i - 1)
      end do
    end do
  end subroutine

  subroutine smooth(n, d, u)
    !$acc routine vector
    integer, intent(in) :: n
    real(8), intent(in) :: d(n, n)
    real(8), intent(inout) :: u(n, n)
    real(8) :: half(n, n)
    half = matmul(d, u)
    u = matmul(half, transpose(d))
  end subroutine
end module

program columns
  use physics
  implicit none
  call run(1, 1, 3)
  call run(24, 7, 100)
  call run(70, 45, 150)
  call run(300, 3, 301)
  call tensors
contains
  subroutine run(width, levels, points)
    integer, intent(in) :: width, levels, points
    real(8), allocatable :: t(:, :, :), q(:, :, :, :)
    real(8) :: d(5, 5)
    integer :: blocks, b, i, last
    blocks = (points + width - 1)/width
    t = reshape([(mod(7*i, 11), i=1, width*levels*blocks)], [width, levels, blocks])
    q = reshape([(mod(5*i, 13), i=1, width*levels*4*blocks)], [width, levels, 4, blocks])
    d = reshape([(mod(3*i, 4), i=1, 25)], [5, 5])
    !$acc parallel loop gang vector_length(width) copy(t, q)
    do b = 1, blocks
      last = min(width, points - (b - 1)*width)
      call one_loop(1, last, width, levels, t(:, :, b), q(:, :, 2:3, b))
    end do
    !$acc parallel loop gang copy(t)
    do b = 1, blocks
      call many_loops(min(width, points - (b - 1)*width), width, levels, t(:, :, b))
    end do
    !$acc parallel loop gang copy(t)
    do b = 1, blocks
      call neighbours(min(width, points - (b - 1)*width), width, levels, t(:, :, b))
    end do
    ! The dummy has another shape than its argument.
    !$acc parallel loop gang copy(t) if(width > 1)
    do b = 1, blocks
      call smooth(min(5, width), d, t(:, :, b))
    end do
    print '(2f20.1)', sum(t*reshape([(mod(i, 5), i=1, size(t))], shape(t))), sum(q*q)
  end subroutine

  ! The inputs are read often enough to be copied into shared memory, and a lane takes two columns.
  subroutine tensors
    integer, parameter :: p = 8, n = 5
    real(8) :: d(0:p - 1, p), u(p, p, p, n), w(p, p, p, n), across(p, p, p), along(p, p, p), s, t
    integer :: e, i, j, k, l
    d = reshape([(mod(3*i, 5) - 2, i=1, p*p)], shape(d))
    u = reshape([(mod(7*i, 9), i=1, size(u))], shape(u))
    !$acc kernels
    do e = 1, n
      do k = 1, p
        do j = 1, p ! PARALLEL
          do i = 1, p ! PARALLEL
            s = 0; t = 0
            do l = 1, p
              s = s + d(i - 1, l)*u(l, j, k, e)
              t = t + d(k - 1, l)*u(i, j, l, e)
            end do
            across(i, j, k) = s; along(i, j, k) = t
          end do
        end do
      end do
      do k = 1, p
        do j = 1, p
          do i = 1, p ! PARALLEL
            s = 0
            do l = 1, p
              s = s + d(l - 1, j)*across(i, l, k) + d(l - 1, k)*along(i, j, l)
            end do
            w(i, j, k, e) = s
          end do
        end do
      end do
    end do
    !$acc end kernels
    print '(f20.1)', sum(w*u)
  end subroutine
end program
