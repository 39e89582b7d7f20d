! Under managed memory, threads walk lists by a loop and a tree by recursion.
! flags: -gpu=managed
module nodes
  implicit none
  type :: link
    integer :: weight
    integer, allocatable :: extras(:)
    type(link), pointer :: next => null(), other => null()
  end type
  type :: bucket
    type(link), pointer :: first => null()
  end type
contains
  recursive integer function total(node) result(all)
    type(link), pointer :: node
    all = 0
    if (associated(node)) all = node%weight + total(node%next) + total(node%other)
  end function
end module

program main
  use nodes
  implicit none
  type(bucket), allocatable :: buckets(:)
  type(link), pointer :: fresh, at
  integer :: loads(20), i
  allocate(buckets(20))
  do i = 1, 90
    allocate(fresh)
    fresh%weight = mod(i, 17)
    if (mod(i, 4) == 0) allocate(fresh%extras(2:3), source=i)
    fresh%next => buckets(mod(i, 19) + 1)%first
    if (mod(i, 30) == 0) allocate(fresh%other, source=link(100))
    buckets(mod(i, 19) + 1)%first => fresh
  end do
  !$acc parallel loop
  do i = 1, 20 ! PARALLEL
    loads(i) = total(buckets(i)%first)
    at => buckets(i)%first
    do while (associated(at))
      if (allocated(at%extras)) loads(i) = loads(i) + at%extras(3) * size(at%extras)
      at%weight = at%weight + 1
      at => at%next
    end do
  end do
  print *, loads, fresh%weight
end program
