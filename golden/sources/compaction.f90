! Drops the particles that have left the box, in place, and weighs them.
subroutine keep_inside(n, x, mass, alive, lost)
  integer :: n, alive, i
  real :: x(n), mass(n), lost
  alive = 0
  !$acc kernels
  do i = 1, n
    if (abs(x(i)) < 1) then
      alive = alive + 1
      x(alive) = x(i)
      mass(alive) = mass(i)
    else
      lost = lost + mass(i)
    end if
  end do
  !$acc end kernels
end subroutine
