! Regions and their procedures choose by strings that they only read.
module options
  implicit none
  character(len=12) :: scheme = 'lax wendroff'
  type :: settings
    character(len=:), allocatable :: limiter
  end type
contains
  logical function same(a, b)
    character :: a, b
    same = a == b .or. ichar(a) - 32 == iachar(b)
  end function
  integer function weight(side, how)
    character(len=*), intent(in) :: side
    type(settings), intent(in) :: how
    character(len=*), parameter :: usual = 'minmod'
    weight = len(side)
    if (same(side, 'Left')) weight = weight + 100
    if (how%limiter == usual) weight = -weight
    if (scheme(5:8) /= 'wend') weight = 0
  end function
end module

program main
  use options, only: settings, weight, scheme
  implicit none
  type(settings) :: how
  character(len=5) :: side
  integer :: a(6), i, pass
  how%limiter = 'minmod'
  side = 'right'
  do pass = 1, 2
    !$acc parallel loop
    do i = 1, 6 ! PARALLEL
      select case (trim(scheme))
      case ('upwind', 'a':'c')
        a(i) = i
      case ('lax wendroff')
        a(i) = weight('lower', how) * i + weight(side, how)
      case default
        a(i) = -1
      end select
      if (index(scheme, 'wind') > 0 .and. side > 'left') a(i) = a(i) + len_trim(scheme)
    end do
    print *, a
    scheme = 'upwind'
  end do
end program
