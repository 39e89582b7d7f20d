! Regions follow and change pointer components, wherever the data lies.
module links
  implicit none
  type :: node
    integer :: value = 0
    type(node), pointer :: next => null()
  end type
  type :: view
    integer :: tag
    real, pointer :: row(:)
  end type
  type :: cell
    integer, allocatable :: items(:)
  end type
  type :: patch
    type(cell), allocatable :: cells(:)
  end type
  type :: state
    real, pointer :: old(:, :), new(:, :)
  end type
contains
  recursive integer function total(at) result(all)
    type(node), pointer :: at
    all = 0
    if (associated(at)) all = at%value + 2 * total(at%next)
  end function
  subroutine aim(v, at)
    type(view) :: v
    real, target :: at(0:)
    v%row => at
  end subroutine
  real function ends(v)
    type(view), intent(in) :: v
    ends = v%row(lbound(v%row, 1)) + v%row(ubound(v%row, 1)) + v%tag
  end function
end module

program main
  use links
  implicit none
  type(node), target :: pool(12), heads(4)
  type(node), pointer :: first, at, before, after
  type(view) :: views(4), own
  type(patch) :: patches(0:2)
  type(state) :: s
  real, target :: grid(5, 4)
  real, pointer :: swap(:, :)
  real :: sums(4)
  integer :: i, j, loads(4)
  grid = reshape([(i, i = 1, 20)], [5, 4])
  pool%value = [(i, i = 1, 12)]
  nullify(first)
  do i = 1, 6
    allocate(at)
    at = node(i, first)
    first => at
  end do

  !$acc data copy(views, grid)
  !$acc parallel loop
  do j = 1, 4 ! PARALLEL
    views(j)%tag = j
    views(j)%row(2:) => grid(5:1:-2, j)
    views(j)%row(3) = -j
    heads(j)%next => pool(j)
    pool(j)%next => pool(j + 4)
  end do
  !$acc parallel loop private(own)
  do j = 1, 4 ! PARALLEL
    own%tag = 100
    call aim(own, grid(j, :))
    sums(j) = ends(own) + ends(view(1, grid(:, j)))
    loads(j) = total(heads(j)%next)
  end do
  !$acc end data
  print *, sums, loads, grid, views(2)%row, lbound(views(2)%row), associated(views(3)%row, grid(5:1:-2, 3))

  heads(1)%next => first
  !$acc serial private(at, before, after)
  nullify(before)
  at => heads(1)%next
  do while (associated(at))
    after => at%next
    at%next => before
    at%value = at%value * 3
    before => at
    at => after
  end do
  heads(1)%next => before
  heads(2) = pool(3)
  !$acc end serial
  print *, total(heads(1)%next), total(first), total(heads(2)%next), heads(2)%value

  do i = 0, 2
    allocate(patches(i)%cells(i + 1))
    do j = 1, i
      allocate(patches(i)%cells(j)%items(-1:j), source=i + j)
    end do
  end do
  !$acc parallel loop
  do i = 0, 2 ! PARALLEL
    loads(i + 1) = 0
    do j = 1, size(patches(i)%cells)
      if (.not. allocated(patches(i)%cells(j)%items)) cycle
      patches(i)%cells(j)%items(0) = 50
      loads(i + 1) = loads(i + 1) + sum(patches(i)%cells(j)%items)
    end do
  end do
  print *, loads(:3), patches(2)%cells(2)%items

  allocate(s%old(3, 2), source=1.0)
  allocate(s%new(3, 2), source=0.0)
  !$acc kernels
  do i = 1, 3
    s%new = s%old + i
    swap => s%old
    s%old => s%new
    s%new => swap
  end do
  !$acc end kernels
  print *, s%old, s%new
end program
