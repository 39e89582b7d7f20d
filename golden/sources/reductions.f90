subroutine summarise(a, total, peak, peak_at)
  real(8), intent(in) :: a(:)
  real(8), intent(inout) :: total, peak
  integer, intent(inout) :: peak_at
  integer :: i
  !$acc region
  do i = 1, size(a)
    total = total + a(i)
    if (a(i) > peak) then
      peak = a(i)
      peak_at = i
    end if
  end do
  !$acc end region
end subroutine
