! Regions write only parts of arrays that `create` has put on the device, and `exit data` copies out all.
subroutine mark(w, n)
  integer :: n, w(n), i
  !$acc parallel loop
  do i = 1, n, 2
    w(i) = -i
  end do
end subroutine

program main
  integer :: near(20) = 7, far(20) = 8, i
  !$acc enter data create(near, far)
  !$acc parallel loop
  do i = 1, 20
    if (mod(i * i, 3) == 1) near(i) = i
  end do
  call mark(far, 20)
  !$acc exit data copyout(near, far)
  print '(20i4)', near, far
end program
