! A tree in managed memory, and pointers into it from data that is not managed.
! flags: -gpu=managed
module tree
  implicit none
  type :: node
    real(8) :: mass = 0, pos(2)
    type(node), pointer :: left => null(), right => null()
  end type
  type :: ref
    type(node), pointer :: p
    integer, pointer :: count
  end type
  type :: mesh
    integer :: n
    type(ref), allocatable :: refs(:, :)
    real(8), pointer :: work(:)
  contains
    procedure :: aim
  end type
  type(node), pointer :: root => null()
contains
  recursive subroutine insert(at, m)
    type(node), pointer :: at
    real(8) :: m
    if (.not. associated(at)) then
      allocate(at, source=node(m, m))
    else if (m < at%mass) then
      call insert(at%left, m)
    else
      call insert(at%right, m)
    end if
  end subroutine
  recursive function below(at, m) result(s)
    type(node), intent(in) :: at
    real(8), intent(in) :: m
    real(8) :: s
    s = merge(at%pos(2), 0d0, at%mass < m)
    if (associated(at%left)) s = s + below(at%left, m)
    if (associated(at%right)) s = s + below(at%right, m)
  end function
  function find(m) result(at)
    real(8), intent(in) :: m
    type(node), pointer :: at
    at => root
    do while (associated(at))
      if (at%mass == m) return
      if (m < at%mass) then
        at => at%left
      else
        at => at%right
      end if
    end do
  end function
  subroutine aim(self, counts)
    class(mesh) :: self
    integer, target :: counts(:)
    type(node), pointer :: q
    integer :: i, j
    !$acc parallel loop collapse(2) private(q) async(1)
    do j = 1, 2
      do i = 0, self%n
        q => root
        if (i > 0) q => q%right
        self%refs(i, j)%p => q
        self%refs(i, j)%count => counts(i + j)
      end do
    end do
    !$acc wait
  end subroutine
end module
program main
  use tree
  implicit none
  type(mesh) :: m
  type(node), pointer :: q
  integer, target :: counts(5) = [1, 2, 3, 4, 5]
  real(8) :: s(6)
  real(8), target :: t
  real(8), pointer :: pt
  integer :: i
  do i = 1, 20
    call insert(root, dble(mod(i * 7, 23)))
  end do
  !$acc parallel loop
  do i = 1, 6
    s(i) = below(root, i * 4d0)
  end do
  print *, s
  m%n = 2
  allocate(m%refs(0:2, 2))
  !$acc enter data copyin(m, m%refs, counts)
  call m%aim(counts)
  !$acc parallel loop present(m)
  do i = 0, 2
    s(i + 1) = m%refs(i, 2)%p%mass + m%refs(i, 1)%count
  end do
  !$acc exit data copyout(m%refs, counts, m)
  print *, s, m%refs(2, 2)%count, m%refs(1, 1)%p%mass
  t = 5
  !$acc serial private(pt)
  pt => t
  pt = pt + 1
  t = t * 2
  !$acc end serial
  print *, t
  !$acc parallel loop private(q)
  do i = 1, 6
    q => find(i * 7d0)
    s(i) = -1
    if (associated(q)) s(i) = q%pos(1)
  end do
  print *, s
end program
