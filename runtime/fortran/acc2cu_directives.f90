! What the host code of `declare`, `host_data`, packed arguments and linked variables needs.
module acc2cu_directives
  use iso_c_binding, only: c_int64_t, c_loc, c_null_ptr, c_ptr, acc2cu_point => c_f_pointer
  implicit none
  private :: c_int64_t, c_loc, c_null_ptr, c_ptr, close_scope, data_end, list_element, locate, pack_list

  ! Ends as many data constructs when its block is left, by whatever way.
  type acc2cu_scope
    integer :: constructs = 0
  contains
    final :: close_scope
  end type

  ! As in sections.h.
  type, bind(c) :: acc2cu_layout
    integer(c_int64_t) :: rank, element_bytes, extents(15), addresses(0:15), may_change
    type(c_ptr) :: packed = c_null_ptr, watch = c_null_ptr, unchanged = c_null_ptr
  end type

  ! An argument that gfortran would copy. `next` is the second subscript along a dimension, if there is one.
  type acc2cu_section
    integer(8) :: first(15) = 1, last(15), step(15) = 1, next(15), extents(15)
    logical :: may_be_copied, may_be_result
    type(c_ptr) :: copy
    type(acc2cu_layout) :: layout
  contains
    final :: acc2cu_end_section
  end type

  interface
    subroutine acc2cu_pack_layout(layout) bind(c)
      import
      type(acc2cu_layout) :: layout
    end subroutine
    subroutine acc2cu_gather_layout(layout, addresses) bind(c)
      import
      type(acc2cu_layout) :: layout
      integer(c_int64_t) :: addresses(*)
    end subroutine
    subroutine list_element(address, bytes) bind(c, name='acc2cu_list_element')
      import
      integer(c_int64_t), value :: address, bytes
    end subroutine
    integer(c_int64_t) function acc2cu_listed_count() bind(c)
      import
    end function
    subroutine pack_list(layout, may_be_result) bind(c, name='acc2cu_pack_list')
      import
      type(acc2cu_layout) :: layout
      integer, value :: may_be_result
    end subroutine
    subroutine acc2cu_watch_layout(layout, name, file, procedure, line) bind(c)
      import
      type(acc2cu_layout) :: layout
      character :: name(*), file(*), procedure(*)
      integer, value :: line
    end subroutine
    subroutine acc2cu_end_layout(layout) bind(c)
      import
      type(acc2cu_layout) :: layout
    end subroutine
    subroutine acc2cu_begin_links(count, components) bind(c)
      import
      integer, value :: count
      integer(c_int64_t) :: components(*)
    end subroutine
    subroutine acc2cu_link_layout(layout, type_number) bind(c)
      import
      type(acc2cu_layout) :: layout
      integer, value :: type_number
    end subroutine
    subroutine acc2cu_send_links(file, procedure, line, changes_pointers) bind(c)
      character :: file(*), procedure(*)
      integer, value :: line, changes_pointers
    end subroutine
    subroutine acc2cu_end_links() bind(c)
    end subroutine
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

  ! An empty copy needs an address too, or it would be absent.
  logical function acc2cu_has_elements(section, rank)
    type(acc2cu_section), target :: section
    integer, value :: rank
    associate (first => section%first(:rank), step => section%step(:rank), extents => section%extents(:rank))
      extents = max((section%last(:rank) - first + step) / step, 0_8)
      section%next(:rank) = merge(first + step, first, extents > 1)
      section%layout%rank = rank
      section%layout%extents(:rank) = extents
      acc2cu_has_elements = all(extents > 0)
    end associate
    section%copy = c_loc(section%layout)
  end function

  ! The addresses have no intent, so that the caller's optimiser expects changes to what lies there.
  subroutine locate(layout, element_bytes, addresses)
    type(acc2cu_layout) :: layout
    integer(8) :: element_bytes, addresses(0:layout%rank)
    layout%element_bytes = element_bytes
    layout%addresses(:layout%rank) = addresses
  end subroutine

  subroutine acc2cu_pack(section, element_bytes, addresses, may_change)
    type(acc2cu_section) :: section
    integer(8) :: element_bytes, addresses(*)
    integer :: may_change
    call locate(section%layout, element_bytes, addresses)
    section%layout%may_change = may_change
    call acc2cu_pack_layout(section%layout)
    section%copy = section%layout%packed
  end subroutine

  subroutine acc2cu_gather(section, element_bytes, addresses)
    type(acc2cu_section) :: section
    integer(8) :: element_bytes, addresses(*)
    section%layout%element_bytes = element_bytes
    call acc2cu_gather_layout(section%layout, addresses)
    section%copy = section%layout%packed
  end subroutine

  ! For an argument of which the host file knows neither the type nor the rank.
  impure elemental subroutine acc2cu_list(element)
    class(*), intent(in), target :: element
    call list_element(loc(element), storage_size(element, 8) / 8)
  end subroutine

  subroutine acc2cu_pack_listed(section, element_bytes, may_change)
    type(acc2cu_section), target :: section
    integer(8) :: element_bytes
    integer :: may_change
    section%extents(1) = acc2cu_listed_count()
    section%copy = c_loc(section%layout)
    if (section%extents(1) == 0) return
    section%layout%element_bytes = element_bytes
    section%layout%may_change = may_change
    call pack_list(section%layout, merge(1, 0, section%may_be_result))
    section%copy = section%layout%packed
  end subroutine

  ! Without addresses, it lies among the listed elements, or else anywhere.
  subroutine acc2cu_watch(section, name, file, procedure, line, element_bytes, addresses)
    type(acc2cu_section) :: section
    character(*) :: name, file, procedure
    integer :: line
    integer(8), optional :: element_bytes, addresses(*)
    if (present(addresses)) then
      call locate(section%layout, element_bytes, addresses)
    else
      section%layout%rank = 0
    end if
    call acc2cu_watch_layout(section%layout, name // achar(0), file // achar(0), procedure // achar(0), line)
  end subroutine

  subroutine acc2cu_link(section, element_bytes, addresses, type_number)
    type(acc2cu_section) :: section
    integer(8) :: element_bytes, addresses(*)
    integer :: type_number
    call locate(section%layout, element_bytes, addresses)
    call acc2cu_link_layout(section%layout, type_number)
  end subroutine

  subroutine acc2cu_place_links(file, procedure, line, changes_pointers)
    character(*) :: file, procedure
    integer :: line, changes_pointers
    call acc2cu_send_links(file // achar(0), procedure // achar(0), line, changes_pointers)
  end subroutine

  subroutine acc2cu_end_section(section)
    type(acc2cu_section), intent(inout) :: section
    call acc2cu_end_layout(section%layout)
  end subroutine
end module
