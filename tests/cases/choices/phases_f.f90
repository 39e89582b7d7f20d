! Several totals of each of a few planes, in array intrinsics. All values are small whole numbers.
program phases
  implicit none
  real(8), allocatable :: field(:, :, :, :), mass(:, :), peak(:, :), spread(:, :)
  real(8) :: shift
  integer :: n, i, t, u, sizes(3) = [260, 23, 0], round
  do round = 1, 3
    n = sizes(round)
    allocate (field(n + 1, n, 2, 0:1), mass(2, 0:1), peak(2, 0:1), spread(2, 0:1))
    field = reshape([(mod(7*i, 11) - 4, i=1, size(field))], shape(field))
    !$acc kernels
    do u = 0, 1
      do t = 1, size(mass, 1)
        mass(t, u) = sum(field(:, :, t, u))
        peak(t, u) = max(-9d0, maxval(field(:, :, t, u)))
        shift = modulo(mass(t, u), 3d0)
        if (any(field(:, :, t, u) > 4 + t)) shift = shift + 1
        spread(t, u) = sum((field(:, :, t, u) - shift)**2)
        field(:, :, t, u) = field(:, :, t, u)*shift - peak(t, u)
      end do
    end do
    !$acc end kernels
    print '(13f11.1)', mass, peak, spread, sum(field)
    deallocate (field, mass, peak, spread)
  end do
end program
