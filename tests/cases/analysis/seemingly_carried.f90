! Scalars and scratch arrays that seem to pass values from one iteration to the next, and in some runs do.
program seemingly_carried
  implicit none
  integer, parameter :: m = 300
  real(8) :: u(9, m), a(m)
  call reset()
  call neighbours(m)
  call neighbours(0)
  call nearest(9, 1d9)
  call nearest(9, 1d0)
  call stacks()
  call ends(9)
  call ends(2)
  call masks(9)
  call sweep(2, 9, 1, m - 1, 1, -1)
  call sweep(8, 1, -1, 3, m, 2)
contains
  subroutine reset()
    integer :: i, j
    u = reshape([((mod(i * j + j / 7, 11) - 4, i = 1, 9), j = 1, m)], shape(u))
    a = [(mod(j, 5), j = 1, m)]
  end subroutine

  subroutine show(name)
    character(*) :: name
    integer :: j
    print '(a, 2(1x, g0))', name, sum([(a(j) * j, j = 1, m)]), sum([(sum(u(:, j)) * j, j = 1, m)])
    call reset()
  end subroutine

  subroutine neighbours(count)
    integer :: count, j, before, earlier
    real(8) :: left, right, sign
    before = m; earlier = m - 1; left = 0.5d0; sign = 1
    !$acc kernels
    do j = count, 1, -1 ! PARALLEL
      right = u(1, j) * u(2, j)
      a(j) = sign * (right - left) + u(3, before) - u(4, earlier)
      earlier = before
      before = j
      left = right
      sign = -sign
    end do
    !$acc end kernels
    print *, before, earlier, left, sign
    call show('neighbours')
  end subroutine

  subroutine nearest(n, limit)
    integer :: n, i, j, at
    real(8) :: limit, best
    at = 1
    !$acc kernels
    do j = 1, m ! PARALLEL
      best = limit
      do i = 1, n
        if (abs(u(i, j) - a(j)) < best) then
          best = abs(u(i, j) - a(j))
          at = i
        end if
      end do
      a(j) = u(at, j) + at
    end do
    !$acc end kernels
    print *, at
    call show('nearest')
  end subroutine

  subroutine stacks()
    integer :: j, top, node, stack(16)
    !$acc kernels
    do j = 1, m ! PARALLEL
      top = 1
      stack(1) = 1
      do while (top > 0)
        node = stack(top)
        top = top - 1
        a(j) = a(j) / 2 + node
        if (node <= 4 .and. u(node, j) > 0) then
          stack(top + 1) = 2 * node
          stack(top + 2) = 2 * node + 1
          top = top + 2
        end if
      end do
    end do
    !$acc end kernels
    call show('stacks')
  end subroutine

  subroutine ends(n)
    integer :: n, i, j
    real(8) :: w(n)
    w = 1
    !$acc kernels
    do j = 1, m ! PARALLEL
      do i = 2, n - 1
        w(i) = u(i, j)
      end do
      w(1) = w(2) + 1
      w(n) = w(n - 1)
      a(j) = w(1) + 2 * w(n)
    end do
    !$acc end kernels
    call show('ends')
  end subroutine

  subroutine masks(n)
    integer :: n, i, j
    real(8) :: w(n)
    w = 1
    !$acc kernels
    do j = 1, m ! PARALLEL
      do i = 1, n
        if (u(i, j) > 0) w(i) = 2 * u(i, j)
      end do
      do i = n, 1, -1
        if (u(i, j) > 0) a(j) = a(j) / 2 + w(i)
      end do
    end do
    !$acc end kernels
    call show('same mask')
    w = 1
    !$acc kernels
    do j = 1, m ! SEQUENTIAL
      do i = 1, n
        if (u(i, j) > 0) w(i) = 2 * u(i, j)
      end do
      do i = 2, n
        if (u(i, j) > 0) a(j) = a(j) / 2 + w(i - 1)
      end do
    end do
    !$acc end kernels
    call show('shifted mask')
    !$acc kernels
    do j = 1, m ! PARALLEL
      where (u(1:n, j) > 0)
        w = u(1:n, j)
      elsewhere
        w = 2
      end where
      a(j) = w(1) + w(n)
    end do
    !$acc end kernels
    call show('both masks')
  end subroutine

  subroutine sweep(i0, i1, di, j0, j1, dj)
    integer :: i0, i1, di, j0, j1, dj, i, j
    !$acc kernels
    do j = j0, j1, dj ! PARALLEL
      do i = i0, i1, di
        u(i, j) = min(u(i, j), min(u(i - di, j), u(i, j - dj)) + 1)
      end do
    end do
    !$acc end kernels
    call show('sweep')
  end subroutine
end program
