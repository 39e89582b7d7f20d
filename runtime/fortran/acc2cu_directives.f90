! What the host code of `declare` and `host_data` needs.
module acc2cu_directives
  use iso_c_binding, only: c_ptr, acc2cu_point => c_f_pointer
  implicit none
  private :: c_ptr, close_scope, data_end

  ! Ends as many data constructs when its block is left, by whatever way.
  type acc2cu_scope
    integer :: constructs = 0
  contains
    final :: close_scope
  end type

  interface
    subroutine data_end(unused) bind(c, name='acc2cu_data_end')
      integer :: unused
    end subroutine
    type(c_ptr) function acc2cu_use_device_array(data, texts, line, if_present, is_wanted) bind(c)
      import
      type(*), dimension(..) :: data
      character :: texts(*)
      integer, value :: line, if_present
      logical, value :: is_wanted
    end function
  end interface

contains

  subroutine close_scope(scope)
    type(acc2cu_scope), intent(inout) :: scope
    do while (scope%constructs > 0)
      scope%constructs = scope%constructs - 1
      call data_end(scope%constructs)
    end do
  end subroutine
end module
