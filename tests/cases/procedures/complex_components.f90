! A complex component of 16 bytes, in a type of 24.
module waves
  implicit none
  type mode
    complex(8) :: amplitude
    real(8) :: weight
  end type
  type spectrum
    type(mode), pointer :: modes(:)
    type(spectrum), pointer :: next => null()
  end type
end module

program complex_components
  use waves
  implicit none
  type(mode), target :: modes(9)
  type(spectrum), target :: spectra(3)
  type(spectrum), pointer :: s
  complex(8) :: total(3)
  integer :: i

  modes%weight = 2
  !$acc parallel loop
  do i = 1, 9 ! PARALLEL
    modes(i)%amplitude = cmplx(1, i, 8)
  end do
  do i = 1, 3
    spectra(i)%modes => modes(3 * i - 2:3 * i)
    if (i < 3) spectra(i)%next => spectra(i + 1)
  end do
  !$acc parallel loop private(s)
  do i = 1, 3 ! PARALLEL
    total(i) = 0
    s => spectra(i)
    do while (associated(s))
      total(i) = total(i) + sum(s%modes%amplitude * s%modes%weight) + last(s%modes%amplitude)
      s => s%next
    end do
  end do
  print '(6f8.1)', total
contains
  complex(8) function last(values)
    complex(8), intent(in) :: values(:)
    last = values(size(values))
  end function
end program
