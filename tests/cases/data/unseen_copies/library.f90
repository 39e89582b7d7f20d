! gfortran alone compiles this, so acc2cu knows nothing of its interfaces.
module library
  implicit none
  type :: solver
  contains
    procedure, nopass :: run => relay
  end type
contains
  subroutine relay(w)
    integer, contiguous :: w(:)
    call double(w, size(w))
  end subroutine
  subroutine ignore(w)
    integer, optional :: w(..)
  end subroutine
end module
