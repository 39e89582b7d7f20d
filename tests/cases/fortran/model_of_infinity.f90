! The parts of a real that is not finite.
program model_of_infinity
  use ieee_arithmetic
  implicit none
  real(8) :: x(4), parts(4, 2)
  integer :: powers(4), i
  x = [6d0, ieee_value(1d0, ieee_positive_inf), ieee_value(1d0, ieee_negative_inf), ieee_value(1d0, ieee_quiet_nan)]
  !$acc parallel loop
  do i = 1, 4
    powers(i) = exponent(x(i))
    parts(i, :) = [fraction(x(i)), spacing(x(i))]
  end do
  print *, powers, parts
end program
