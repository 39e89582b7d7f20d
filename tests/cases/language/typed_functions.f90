! Only their types are declared, and each is first called inside a construct.
subroutine fill(a)
  implicit none
  integer :: a(5), twice, thrice, plus_one, i
  character(3) :: word
  !$acc declare copy(a)
  word = 'abc'
  !$acc kernels
  do i = 1, 5 ! PARALLEL
    a(i) = twice(i)
  end do
  !$acc end kernels
  print *, thrice(len(word(1:2)))
  !$acc host_data use_device(a)
  i = plus_one(size(a))
  !$acc end host_data
  print *, i
end

program typed_functions
  integer :: a(5), plus_one
  call fill(a)
  !$acc data copy(a)
  !$acc host_data use_device(a)
  last = plus_one(size(a))
  !$acc end host_data
  !$acc end data
  print *, a(5), last
end

integer function twice(k)
  twice = 2 * k
end

integer function thrice(k)
  thrice = 3 * k
end

integer function plus_one(k)
  plus_one = k + 1
end
