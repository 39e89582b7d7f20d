! Regions call bindings of polymorphic objects. The extensions come later, have components of their own, and one is private.
module solids
  implicit none
  type, abstract :: solid
    character(len=5) :: label = 'none'
    integer :: density = 2
  contains
    procedure(measure), deferred :: volume
    procedure :: mass, weigh_all, corners
    procedure, private :: scaled_once, scaled_twice
    generic :: scaled => scaled_once, scaled_twice
  end type
  type :: slot
    class(solid), allocatable :: item
  end type
  abstract interface
    integer function measure(this, size)
      import
      class(solid), intent(in) :: this
      integer, intent(in) :: size
    end function
  end interface
contains
  integer function mass(this, size)
    class(solid), intent(in) :: this
    integer, intent(in) :: size
    mass = this%density * this%volume(size)
  end function
  function corners(this, size) result(at)
    class(solid), intent(in) :: this
    integer, intent(in) :: size
    integer :: at(2)
    at = [size, this%density]
  end function
  integer function scaled_once(this, by)
    class(solid), intent(in) :: this
    integer, intent(in) :: by
    scaled_once = this%density * by
  end function
  integer function scaled_twice(this, by, again)
    class(solid), intent(in) :: this
    integer, intent(in) :: by, again
    scaled_twice = this%scaled(by) * again
  end function
  subroutine weigh_all(this, masses)
    class(solid), intent(in) :: this
    integer, intent(out) :: masses(:)
    integer :: i
    !$acc parallel loop
    do i = 1, size(masses) ! PARALLEL
      masses(i) = this%mass(i) + this%scaled(i, again=2) + sum(this%corners(i))
    end do
  end subroutine
end module

module kinds_of_solid
  use solids
  implicit none
  private
  public :: cube, prism, make_ball
  type, extends(solid) :: cube
    integer(1) :: hollow = 1
  contains
    procedure :: volume => cube_volume
  end type
  type, extends(cube) :: prism
    character(:), allocatable :: note
    integer, allocatable :: heights(:)
    real(8) :: lean(2) = [1.5d0, 2.5d0]
  contains
    procedure :: volume => prism_volume
    procedure :: corners => prism_corners
  end type
  type, extends(solid) :: ball
    private
    integer(8) :: radius = 7
  contains
    procedure :: volume => ball_volume
  end type
contains
  integer function cube_volume(this, size)
    class(cube), intent(in) :: this
    integer, intent(in) :: size
    cube_volume = size**3 - this%hollow
  end function
  integer function prism_volume(this, size)
    class(prism), intent(in) :: this
    integer, intent(in) :: size
    prism_volume = this%cube%volume(size) + sum(this%heights) * lbound(this%heights, 1) + int(2 * this%lean(2))
  end function
  function prism_corners(this, size) result(at)
    class(prism), intent(in) :: this
    integer, intent(in) :: size
    integer :: at(2)
    at = size * this%heights(3)
  end function
  integer function ball_volume(this, size)
    class(ball), intent(in) :: this
    integer, intent(in) :: size
    ball_volume = int(this%radius) * size
  end function
  subroutine make_ball(made)
    class(solid), allocatable, intent(out) :: made
    allocate(ball :: made)
  end subroutine
end module

program main
  use solids
  use kinds_of_solid
  implicit none
  type(slot) :: shelf(30)
  type(prism) :: tall
  integer :: masses(30), i
  allocate(tall%heights(2:4))
  tall%heights = [3, 4, 5]
  do i = 1, 30
    if (mod(i, 3) == 0) allocate(cube :: shelf(i)%item)
    if (mod(i, 3) == 1) allocate(shelf(i)%item, source=tall)
    if (mod(i, 3) == 2) call make_ball(shelf(i)%item)
    shelf(i)%item%density = i
  end do
  do i = 1, 3
    call shelf(i)%item%weigh_all(masses)
    print *, sum(masses)
  end do
  !$acc parallel loop
  do i = 1, 30 ! PARALLEL
    masses(i) = shelf(i)%item%mass(2)
    select type (it => shelf(i)%item)
    type is (prism)
      masses(i) = masses(i) + it%heights(2)
    class is (cube)
      it%hollow = int(i, 1)
    class default
      masses(i) = -masses(i)
    end select
  end do
  print *, masses, shelf(30)%item%volume(1)
end program
