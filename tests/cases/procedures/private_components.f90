! A region calls methods whose components are private, so that its own scope has no name for them.
module counters
  implicit none
  private
  type :: limits
    integer(2) :: least = 1
    real :: weights(3) = [1.0, 2.0, 4.0]
  end type
  type, public :: tally
    private
    logical(1) :: is_open = .true.
    integer :: total = 0
    type(limits) :: within
    integer, allocatable :: bins(:, :)
    real(8), pointer :: scale(:) => null()
    type(limits), allocatable :: steps(:)
  contains
    procedure :: set_up, length, fill, add, show
  end type
contains
  subroutine set_up(this, n, scale)
    class(tally), intent(out) :: this
    integer, intent(in) :: n
    real(8), target :: scale(:)
    integer :: i
    allocate(this%bins(0:1, n), this%steps(n))
    this%bins = 0
    this%steps%least = [(int(i, 2), i = 1, n)]
    this%scale => scale(::2)
  end subroutine
  pure integer function length(this)
    class(tally), intent(in) :: this
    length = size(this%bins, 2)
  end function
  subroutine fill(this, at)
    class(tally), intent(inout) :: this
    integer, intent(in) :: at
    if (this%is_open .and. allocated(this%bins)) this%bins(1, at) = int(this%scale(at) * this%within%weights(2)) + this%steps(at)%least
  end subroutine
  subroutine add(this, amount)
    class(tally), intent(inout) :: this
    integer, intent(in) :: amount
    this%total = this%total + amount
  end subroutine
  subroutine show(this)
    class(tally), intent(in) :: this
    print *, this%total, sum(this%bins(0, :)), sum(this%bins(1, :))
  end subroutine
end module

program main
  use counters
  implicit none
  type(tally) :: one, many(20)
  real(8), target :: scale(200)
  integer :: i
  scale = [(i, i = 1, 200)]
  call one%set_up(100, scale)
  !$acc kernels
  do i = 1, one%length() ! PARALLEL
    call one%fill(i)
    call one%add(i)
  end do
  !$acc end kernels
  call one%show()
  do i = 1, 20
    call many(i)%set_up(i, scale)
  end do
  !$acc parallel loop
  do i = 1, 20 ! PARALLEL
    call many(i)%add(many(i)%length())
  end do
  call many(17)%show()
end program
