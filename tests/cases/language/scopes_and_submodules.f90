module constants
  integer, parameter :: wide = 8
  real(wide) :: gain = 3
end
module facade
  use constants, only: wp => wide, factor => gain
  interface
    module subroutine amplify(a)
      real(wp) :: a(:)
    end
  end interface
end
submodule (facade) details
contains
  module procedure amplify
    integer :: i
    associate (tail => a(3:), twice => 2 * factor)
      !$acc kernels
      do i = 1, size(tail) ! PARALLEL
        block
          real(wp) :: own
          select case (mod(i, 4))
          case (0)
            own = twice
          case (1:2)
            own = popcnt(i) + ishft(i, 1) + merge(1, 0, btest(i, 1))
          case default
            own = real(conjg(cmplx(i, 2, wp)) * (0, 1)) + aimag(sqrt(cmplx(-4, 0, wp)))
          end select
          associate (x => tail(i))
            x = x * own
          end associate
        end block
      end do
      !$acc end kernels
    end associate
  end
end
program scopes
  use facade
  real(wp) :: a(40)
  a = 1
  call amplify(a)
  print '(f9.2)', sum(a)
end
