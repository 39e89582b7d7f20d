! The region changes a scalar by its name, and reads it through a pointer that it has stored in a component.
subroutine work(s, p)
  type link
    integer, pointer :: to
  end type
  integer, target :: s
  integer, pointer :: p
  integer :: y(4), i
  !$acc kernels
  do i = 1, 4
    block
      type(link) :: box
      nullify(box%to)
      if (i > 1) box%to => p
      if (.not. associated(box%to)) box%to => p
      y(i) = box%to
    end block
    s = -i
  end do
  !$acc end kernels
  print *, y, s
end subroutine

program main
  interface
    subroutine work(s, p)
      integer, target :: s
      integer, pointer :: p
    end subroutine
  end interface
  integer, target :: s = 7, other = 9
  integer, pointer :: p
  p => s
  call work(s, p)
  p => other
  call work(s, p)
end program
