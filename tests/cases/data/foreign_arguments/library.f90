! gfortran alone compiles this, so acc2cu knows neither its variables nor its types.
module library
  use kinds
  implicit none
  type :: particle
    integer :: x, y, v(3)
  end type
  type :: box
    integer :: cells(4, 4) = 1
  end type
  type(particle), target :: p(8) = particle(1, 2, 3), grid(4, 3) = particle(1, 2, 3)
  integer, target :: table(4, 4) = 1
  integer :: picks(3) = [5, 1, 2], calls = 0
  integer, parameter :: weights(3) = [1, 2, 3]
  class(pair), allocatable, target :: pairs(:)
contains
  function ramp(steps)
    integer :: steps(:), ramp(size(steps))
    calls = calls + 1
    ramp = 10 * steps
  end function
end module
