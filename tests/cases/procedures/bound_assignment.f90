! Bound operators and assignment, an internal procedure of a callee, separate module procedures, and optional arguments.
module vec
  implicit none
  type :: v3
    real(8) :: x = 0, y = 0, z = 0
  contains
    procedure :: set_from, plus
    procedure, pass(b) :: scale_left
    generic :: assignment(=) => set_from
    generic :: operator(+) => plus
    generic :: operator(*) => scale_left
  end type
  type :: body
    type(v3) :: pos, vel
    integer :: tag(2, 3)
    complex :: c
  end type
  interface
    module function sep(n, a) result(r)
      integer, intent(in) :: n, a(n)
      integer :: r(n)
    end function
    module subroutine sep2(k)
      integer, intent(inout) :: k
    end subroutine
  end interface
contains
  elemental subroutine set_from(a, r)
    class(v3), intent(inout) :: a
    real(8), intent(in) :: r
    a%x = r; a%y = 2 * r; a%z = -r
  end subroutine
  elemental type(v3) function plus(a, b)
    class(v3), intent(in) :: a, b
    plus%x = a%x + b%x; plus%y = a%y + b%y; plus%z = a%z + b%z
  end function
  type(v3) function scale_left(s, b)
    real(8), intent(in) :: s
    class(v3), intent(in) :: b
    scale_left%x = s * b%x
    scale_left%y = s * b%y
  end function
  subroutine step(b, n, dt)
    integer :: n
    type(body) :: b(n)
    real(8), value :: dt
    integer :: i
    do i = 1, n
      call one(b(i))
    end do
  contains
    subroutine one(p)
      type(body) :: p
      dt = dt * 2
      p%pos = p%pos + dt * p%vel
      p%tag(2, :) = p%tag(1, :) + i
      p%c = p%c * 2
    end subroutine
  end subroutine
  integer function opt(a, b)
    integer, optional :: a, b(:)
    opt = 0
    if (present(a)) opt = a
    if (present(b)) opt = opt + sum(b)
  end function
  subroutine outer(r, a, b)
    integer :: r(:), i
    integer, optional :: a, b(:)
    !$acc parallel loop
    do i = 1, size(r) ! PARALLEL
      r(i) = opt(a, b) + opt(b=b) + opt(i)
    end do
  end subroutine
end module
submodule (vec) impl
contains
  module function sep(n, a) result(r)
    integer, intent(in) :: n, a(n)
    integer :: r(n)
    r = a(n:1:-1)
  end function
  module procedure sep2
    k = k + 5
  end procedure
end submodule
program main
  use vec
  type(body) :: b(4, 30)
  type(v3) :: p(30), q(30)
  integer :: r(30), m(3, 30)
  do j = 1, 30
    do i = 1, 4
      b(i, j)%pos = real(i, 8); b(i, j)%vel = real(j, 8); b(i, j)%tag = i + j; b(i, j)%c = (1, 2)
    end do
    m(:, j) = [j, 2, 3]
  end do
  !$acc parallel loop
  do j = 1, 30 ! PARALLEL
    call step(b(1, j), 3, 0.5d0)
    p(j) = real(j, 8)
    m(:, j) = sep(3, m(:, j))
    call sep2(m(2, j))
  end do
  !$acc kernels
  q = p + p ! PARALLEL
  q = q + b(2, :)%pos
  !$acc end kernels
  print *, sum(b%pos%x), sum(b%pos%y), sum(b%tag(2, 2)), sum(b%c), sum(q%y), m(:, 7)
  call outer(r); print *, sum(r)
  call outer(r, 3, [1, 2]); print *, sum(r)
end program
