module kinds
  implicit none
  type :: pair
    integer :: a = 1, b = 2
  end type
end module
