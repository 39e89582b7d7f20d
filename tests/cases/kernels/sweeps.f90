! Gauss-Seidel sweeps and tables in Fortran's shapes, which run as wavefronts with the serial program's bits.
! warns: runs as a wavefront
program main
  implicit none
  real(8), allocatable :: u(:, :, :), v(:, :), w(:)
  logical, allocatable :: inside(:, :)
  integer, allocatable :: d(:, :)
  integer :: i, j, k, m, n, sweep, last
  real(8) :: change, work(3), flux(3, 0:20, 0:20)
  n = 37 + command_argument_count()
  allocate (u(0:n, -1:19, 0:11), v(n + 40, n + 35), inside(n + 40, n + 35), d(0:n, 0:n + 100), w(0:n))
  u = reshape([(mod(i*i, 17)/3d0, i=1, size(u))], shape(u))
  v = reshape([(mod(i*i, 19)/7d0, i=1, size(v))], shape(v))
  w = [(mod(i*i, 5), i=0, n)]
  inside = .false.
  inside(2:n + 39, 2:n + 34) = v(2:n + 39, 2:n + 34) > 0.5

  ! Three dimensions, with corners, inside a loop that tests for convergence.
  !$acc kernels
  do sweep = 1, 3
    change = 0
    do k = 1, 10 ! PARALLEL
      do j = 0, 18 ! PARALLEL
        do i = 1, n - 1 ! PARALLEL
          u(i, j, k) = (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i + 1, j + 1, k - 1) + u(i - 1, j - 1, k + 1))/5
          change = max(change, abs(u(i, j, k) - u(i, j + 1, k)))
        end do
      end do
    end do
    if (change < 1d-3) exit
  end do
  !$acc end kernels
  print *, sweep, i, j, k, change, sum(transfer(u, [0_8])/4096/4096)

  ! Only the mask keeps the reads inside the array.
  last = 0
  !$acc kernels
  do j = 1, n + 35 ! PARALLEL
    do i = 1, n + 40 ! PARALLEL
      if (.not. inside(i, j)) cycle
      v(i, j) = 0.25d0*(v(i - 1, j) + v(i + 1, j) + v(i, j - 1) + v(i, j + 1))
      if (v(i, j) < 1) last = i + 1000*j
    end do
  end do
  !$acc end kernels
  print *, last, sum(transfer(v, [0_8])/4096/4096)

  ! Steps of two, across memory.
  !$acc kernels
  do i = n + 38, 3, -2 ! PARALLEL
    do j = 3, n + 35, 2 ! PARALLEL
      v(i, j) = sqrt(v(i + 2, j) + v(i, j - 2)) + v(i - 1, j)
    end do
  end do
  !$acc end kernels
  print *, sum(transfer(v, [0_8])/4096/4096)

  ! Each row sets its own first cell.
  d(:, 0) = [(i, i=0, n)]
  !$acc kernels
  do j = 1, n + 100
    d(0, j) = j
    do i = 1, n ! PARALLEL
      d(i, j) = min(d(i - 1, j) + 1, d(i, j - 1) + 1, d(i - 1, j - 1) + merge(0, 1, mod(j*j, 5) == w(i)))
    end do
  end do
  !$acc end kernels
  print *, d(n, n + 100), sum(d)

  ! The assertion is certainly wrong.
  !$acc parallel loop collapse(2)
  do j = 1, n + 100 ! PARALLEL
    do i = 1, n ! PARALLEL
      d(i, j) = mod(d(i - 1, j) + d(i, j - 1), 101)
    end do
  end do
  print *, sum(d)

  ! One dimension, and time.
  !$acc kernels
  do sweep = 1, n ! PARALLEL
    do i = 1, n - 1 ! PARALLEL
      w(i) = (w(i - 1) + w(i) + w(i + 1))/3
    end do
  end do
  !$acc end kernels
  print *, sum(transfer(w, [0_8])/4096/4096)

  ! Each cell has a few components, and scratch.
  flux = 1
  !$acc kernels
  do j = 1, 20 ! PARALLEL
    do i = 1, 20 ! PARALLEL
      do m = 1, 3
        work(m) = flux(m, i - 1, j) + flux(4 - m, i, j - 1)/m
      end do
      flux(:, i, j) = work/sum(work)
    end do
  end do
  !$acc end kernels
  print *, sum(transfer(flux, [0_8])/4096/4096)
end program
