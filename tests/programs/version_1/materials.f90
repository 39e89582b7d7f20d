module units
  implicit none
  integer, parameter :: wp = selected_real_kind(12)
  real(wp), parameter :: scale(3) = [1.0_wp, 10.0_wp, 100.0_wp]
end module

module materials
  use units, only: wp, factors => scale
  implicit none
  private
  public :: wp, material, stiffness, accumulate, operator(+), offset
  type material
    real(wp) :: density
    integer :: grade
  end type
  integer :: offset = 7
  !$acc declare copyin(offset)
  interface stiffness
    module procedure of_material, of_grade
  end interface
  interface operator(+)
    module procedure blend
  end interface
contains
  elemental real(wp) function of_material(m)
    !$acc routine seq
    type(material), intent(in) :: m
    of_material = m%density * of_grade(m%grade)
  end function

  pure real(wp) function of_grade(grade)
    !$acc routine seq
    integer, intent(in) :: grade
    of_grade = factors(grade)
  end function

  pure type(material) function blend(a, b)
    type(material), intent(in) :: a, b
    blend = material(a%density + b%density, max(a%grade, b%grade))
  end function

  subroutine accumulate(total, terms, bonus)
    !$acc routine seq
    real(wp), intent(inout) :: total
    real(wp), intent(in) :: terms(:)
    integer, intent(in), optional :: bonus
    integer :: k
    do 10 k = 1, size(terms)
      total = total + terms(k)
10  continue
    if (present(bonus)) total = total + bonus + offset
  end subroutine
end module
