module forces
  implicit none
  real(8), parameter :: gravity = GRAVITY
contains
  ! Kernels in two other files call this.
  pure real(8) function pull(angle)
    !$acc routine seq
    real(8), intent(in) :: angle
    pull = -gravity * (angle - angle**3 / 6)
  end
end
