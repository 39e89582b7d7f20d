module steps
contains
  subroutine advance(u, n, source, scale)
    integer :: n, i
    real :: u(n), work(n)
    real, optional :: source(:), scale
    !$acc declare create(work) present(u)
    !$acc parallel loop
    do i = 1, n ! PARALLEL
      work(i) = u(n + 1 - i)
      if (present(source)) work(i) = work(i) + source(i)
      if (present(scale)) work(i) = work(i) * scale
    end do
    if (n < 0) return
    !$acc kernels present(work)
    u = u + work
    !$acc end kernels
  end
end

program procedure_declare
  use steps
  real :: u(50), source(50)
  u = [(i, i = 1, 50)]
  source = u * u
  !$acc data copy(u)
  call advance(u, 50)
  call advance(u, 50, source)
  call advance(u, 50, scale=3.0)
  !$acc end data
  print '(2f10.0)', u(7), sum(u)
end
