! refused: more than one dimension
integer :: a(9), picks(2, 2)
picks = 1
!$acc kernels
a(picks) = 0
!$acc end kernels
end
