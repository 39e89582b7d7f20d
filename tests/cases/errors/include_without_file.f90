! refused: cannot read
include
real :: a(3)
!$acc kernels
a = scale
!$acc end kernels
end
