! Components of scalars and of arrays, nested, inherited, and behind a subscript that the region leaves alone.
module bodies
  implicit none
  type vec
    real(8) :: x = 0, y = 0
  end type
  type, extends(vec) :: body
    integer :: kind
    real(8) :: history(0:2)
  end type
  type tile
    real(8), allocatable :: heat(:, :)
  end type
  type mesh
    type(tile) :: tiles(2)
    type(vec) :: wind
  contains
    procedure :: warm
  end type
contains
  pure type(vec) function turned(v)
    type(vec), intent(in) :: v
    turned = vec(-v%y, y=v%x)
  end function
  subroutine warm(self, t)
    class(mesh) :: self
    integer :: t, i, j
    !$acc kernels
    do j = 1, size(self%tiles(t)%heat, 2) ! PARALLEL
      do i = 0, 4
        self%tiles(t)%heat(i, j) = i * self%wind%x + j
      end do
    end do
    !$acc end kernels
  end subroutine
end module

program derived_types
  use bodies
  implicit none
  integer, parameter :: n = 131
  type(body), allocatable :: swarm(:)
  type(vec) :: spin(n), v
  type(mesh) :: grid
  complex(8) :: phase(n), total
  integer :: i

  allocate(swarm(0:n - 1), grid%tiles(2)%heat(0:4, n))
  swarm = [(body(i, 2 * i, mod(i, 3), [1, 2, 3]), i = 1, n)]
  grid%wind = vec(0.5d0, 2)
  call grid%warm(2)
  total = 0
  !$acc data copy(swarm)
  associate (heat => grid%tiles(2)%heat)
    !$acc kernels
    do i = 1, n ! PARALLEL
      v = vec(swarm(i - 1)%x, swarm(i - 1)%y + heat(2, i))
      spin(i) = turned(v)
      swarm(i - 1)%history(swarm(i - 1)%kind) = v%y
      phase(i) = cmplx(v%x, v%y, 8) * (0, 1)
      total = total + conjg(phase(i))**2
    end do
    swarm%x = swarm%x + spin%y * grid%wind%y ! PARALLEL
    !$acc end kernels
  end associate
  !$acc end data
  print '(6f16.2)', sum(swarm%x), sum(spin%x), sum(swarm%history(1)), sum(aimag(phase)), total
end program
