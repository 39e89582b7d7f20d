! Every kind of construct and jump inside a region.
program control_flow
  implicit none
  integer, parameter :: n = 203
  enum, bind(c)
    enumerator :: red = 2, green, blue
  end enum
  integer :: out(n), twice(n, 2), i, j, v, w
  logical(1) :: odd(n)

  out = -1
  !$acc kernels
  rows: do i = 1, n ! PARALLEL
    select case (mod(i, 9))
    case default
      v = -3
    case (:1, blue)
      v = 10
    case (red:green)
      if (i > 100) cycle rows
      v = 20
    end select
    w = i
    do while (w > 0)
      v = v + mod(w, 10); w = w / 10
    end do
    search: block
      integer :: tries(3)
      tries = [i, v, 7]
      do j = 1, 3
        if (mod(tries(j), 4) == 0) exit search
      end do
      v = v + 1000
    end block search
    if (v - 25) 10, 20, 30
10  v = v + 7
    if (v < 18) go to 10
20  v = 2 * v
30  go to (40, 50), mod(i, 3)
    v = v + 1
40  v = v + 2
50  associate (here => out(i), next => v + 1)
      v = 0
      here = next + iand(i, int(z'f0'))
    end associate
    odd(i) = btest(out(i), 0) .eqv. .true.
  end do rows
  do concurrent (i = 1:n, j = 1:2, i /= j) ! PARALLEL
    twice(i, j) = j * out(i)
  end do
  !$acc end kernels
  print *, sum([(i * out(i), i = 1, n)]), count(odd .and. out /= -1), sum(twice(3:, :))
end program
