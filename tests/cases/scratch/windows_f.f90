! Array statements and loops over a block of columns, with automatic arrays. Each column gets a thread and scalars.
program windows
  implicit none
  real(8) :: t(37, 9, 5), q(37, 9, 5), rain(37, 5)
  integer :: width, levels, b, i
  t = reshape([(mod(7*i, 11) - 4, i=1, size(t))], shape(t))
  q = 1
  do levels = 9, 0, -3
    width = 37
    !$acc parallel loop gang
    do b = 1, 5
      call physics(width, levels, t(:, :, b), q(:, :, b), rain(:, b))
    end do
    print '(3f14.1)', sum(q), sum(q*t), sum(rain)
  end do
contains
  subroutine physics(width, levels, t, q, rain)
    !$acc routine vector
    integer, intent(in) :: width, levels
    real(8), intent(in) :: t(37, 9)
    real(8), intent(inout) :: q(37, 9), rain(37)
    real(8) :: excess(width, levels), flux(width, 0:levels)
    integer :: i, k
    excess = max(0d0, t(:width, :levels) - q(:width, :levels))
    flux(:, 0) = 1
    do k = 1, levels
      do i = 1, width
        flux(i, k) = excess(i, k) - flux(i, k - 1)
      end do
    end do
    q(:width, :levels) = q(:width, :levels) - (flux(:, 1:) - flux(:, :levels - 1))
    rain(:width) = flux(:, levels)
  end subroutine
end program
