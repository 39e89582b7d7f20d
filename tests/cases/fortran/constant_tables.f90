! Constant arrays are part of the device's code, with the host compiler's values.
! moves: 300
module lattice
  implicit none
  integer, parameter :: wp = kind(1d0), q = 5, dims(2) = [4, 3]
  real(wp), parameter :: third = 1 / 3._wp, ninth = third * third
  integer, parameter :: ex(0:q - 1) = [0, 1, -1, 0, 0], e(2, q) = reshape([0, 0, 1, 0, -1, 0, 0, 1, 0, -1], [2, q])
  real(wp), parameter :: w(q) = [real(wp) :: 4 * ninth, ninth, ninth, 0.1, 0.1] / sqrt(2._wp), far(*) = w(q:1:-1) + ex
  logical, parameter :: moves(q) = ex /= 0
  real, parameter :: alike(3) = 0.1d0
  type :: gas
    real(wp) :: mass
    integer :: shells(2) = [2, 8]
  end type
  type(gas), parameter :: helium = gas(4, [2, 0]), gases(3) = [helium, gas(20.2_wp), gas(shells=1, mass=third)]
contains
  real(wp) function heft(one)
    type(gas), intent(in) :: one
    heft = one%mass * sum(one%shells)
  end function
  recursive real(wp) function weight(k) result(all)
    integer, intent(in) :: k
    integer :: m
    integer, parameter :: squares(6) = [(m * m, m = 1, 6)]
    all = w(k) * squares(k)
    if (k > 1) all = all + weight(k - 1) + first(far(2:))
  end function
  real(wp) function first(x)
    real(wp) :: x(:)
    first = x(1)
  end function
end module

program main
  use lattice
  implicit none
  real(wp) :: f(dims(1), dims(2)), g(dims(1))
  integer :: i, j, k
  f = 1
  !$acc kernels copyin(w)
  do k = 1, q
    if (e(1, k) == 1) cycle
    do j = 1, dims(2)
      do i = 1, dims(1) ! PARALLEL
        if (moves(k)) f(i, j) = f(i, j) + far(k) * e(2, j + 2) + alike(j)
        f(i, j) = f(i, j) * w(k) + ex(k - 1) + sum([1, 2, 3, 5, 8, 13] * i)
      end do
    end do
  end do
  do i = 1, dims(1)
    g(i) = weight(i) + lbound(ex, 1) + heft(gases(min(i, 3))) + gases(2)%shells(2)
  end do
  !$acc end kernels
  print *, f, g
end program
