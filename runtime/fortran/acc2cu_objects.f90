! What a directive must know of an object, and cannot ask in standard Fortran: its dynamic type, the procedure that a
! pointer holds, and components that the directive's scope has no name for. This rests on gfortran's layouts.
!
! A place is an address and an offset in bytes. Where the address is zero the object does not exist, and every answer is zero.
module acc2cu_objects
  use iso_c_binding, only: c_f_pointer, c_funptr, c_int64_t, c_null_ptr
  implicit none
  private
  public :: acc2cu_name_procedure, acc2cu_procedure_number, acc2cu_type_number, acc2cu_type_at, acc2cu_if_type, acc2cu_bytes
  public :: acc2cu_address, acc2cu_word_at, acc2cu_scalar_at, acc2cu_lower_at, acc2cu_extent_at, acc2cu_stride_at
  public :: acc2cu_pointer_at

  ! The parts of an array's descriptor, in bytes from its start and from that of a dimension.
  integer(8), parameter :: span = 32, first_dimension = 40, dimension_bytes = 24, stride = 0, lower = 8, upper = 16

  interface
    pure subroutine acc2cu_name_procedure(address, number) bind(c)
      import
      type(c_funptr), value :: address
      integer(c_int64_t), value :: number
    end subroutine
    integer(c_int64_t) function acc2cu_procedure_number(address) bind(c)
      import
      integer(c_int64_t), value :: address
    end function
    subroutine acc2cu_send_bounds(descriptor, bytes) bind(c)
      import
      integer(c_int64_t), value :: descriptor, bytes
    end subroutine
  end interface

contains

  integer(8) function acc2cu_address(base, offset)
    integer(8), intent(in) :: base, offset
    acc2cu_address = merge(base + offset, 0_8, base /= 0)
  end function

  ! As an argument it stands for the scalar there, or is absent.
  function acc2cu_scalar_at(base, offset) result(scalar)
    integer(8), intent(in) :: base, offset
    integer(1), pointer :: scalar
    call c_f_pointer(transfer(acc2cu_address(base, offset), c_null_ptr), scalar)
  end function

  ! The address of a pointer that a clause attaches or detaches. If it is on the device, it gets the host's bounds there.
  integer(8) function acc2cu_pointer_at(base, offset, bytes)
    integer(8), intent(in) :: base, offset, bytes
    acc2cu_pointer_at = acc2cu_address(base, offset)
    call acc2cu_send_bounds(acc2cu_pointer_at, bytes)
  end function

  ! Stands for data whose type has bindings, which no `type(*)` dummy takes.
  function acc2cu_bytes(address, count) result(bytes)
    integer(8), intent(in) :: address, count
    integer(1), pointer, contiguous :: bytes(:)
    call c_f_pointer(transfer(address, c_null_ptr), bytes, [count])
  end function

  integer(8) function acc2cu_word_at(base, offset)
    integer(8), intent(in) :: base, offset
    integer(8), pointer :: word
    call c_f_pointer(transfer(acc2cu_address(base, offset), c_null_ptr), word)
    acc2cu_word_at = 0
    if (base /= 0) acc2cu_word_at = word
  end function

  ! An array without storage has no bounds.
  integer(8) function of_dimension(base, offset, dim, part)
    integer(8), intent(in) :: base, offset, dim, part
    of_dimension = 0
    if (acc2cu_word_at(base, offset) == 0) return
    of_dimension = acc2cu_word_at(base, offset + first_dimension + (dim - 1) * dimension_bytes + part)
  end function

  integer(8) function acc2cu_lower_at(base, offset, dim)
    integer(8), intent(in) :: base, offset, dim
    acc2cu_lower_at = of_dimension(base, offset, dim, lower)
  end function

  integer(8) function acc2cu_extent_at(base, offset, dim)
    integer(8), intent(in) :: base, offset, dim
    acc2cu_extent_at = max(of_dimension(base, offset, dim, upper) - of_dimension(base, offset, dim, lower) + 1, 0_8)
    if (acc2cu_word_at(base, offset) == 0) acc2cu_extent_at = 0
  end function

  ! Of a pointer, in bytes.
  integer(8) function acc2cu_stride_at(base, offset, dim)
    integer(8), intent(in) :: base, offset, dim
    acc2cu_stride_at = of_dimension(base, offset, dim, stride) * acc2cu_word_at(base, offset + span)
  end function

  ! A polymorphic scalar is its address and that of its type's table, which starts with a hash of the type's name.
  integer(8) function acc2cu_type_at(base, offset)
    integer(8), intent(in) :: base, offset
    acc2cu_type_at = ibits(acc2cu_word_at(acc2cu_word_at(base, offset + 8), 0_8), 0, 32)
  end function

  integer(8) function acc2cu_type_number(object)
    class(*), intent(in), target :: object
    type holder
      class(*), pointer :: object
    end type
    type(holder), volatile :: held
    held%object => object
    acc2cu_type_number = acc2cu_type_at(loc(held), 0_8)
  end function

  ! The address of an object that has one of these types.
  integer(8) function acc2cu_if_type(address, number, numbers)
    integer(8), intent(in) :: address, number, numbers(:)
    acc2cu_if_type = merge(address, 0_8, any(numbers == number))
  end function
end module
