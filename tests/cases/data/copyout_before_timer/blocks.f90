module timing
contains
  subroutine mark(what)
    character(*) :: what
    write(0, '(a)') what
    flush(0)
  end subroutine
end module

program main
  use timing
  implicit none
  integer :: flux(8, 3), edged(8, 3), n, first, i
  n = 20 + command_argument_count()
  flux = -1
  !$acc data copyout(flux, edged)
  edged = -2
  call mark('start')
  !$acc parallel loop
  do first = 1, n, 8
    do i = 1, min(8, n - first + 1)
      if (mod(i, 7) > 0) flux(i, (first - 1) / 8 + 1) = i
      if (mod(i, 7) > 0) edged(i, (first - 1) / 8 + 1) = i
    end do
  end do
  call mark('stop')
  !$acc end data
  print '(i0, 1x, i0)', sum(flux), sum(edged)
end program
