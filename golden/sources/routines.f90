module columns
  implicit none
  type :: layer
    real(8) :: depth, flux(2, 3)
  end type
contains
  real(8) function mean(n, values)
    !$acc routine seq
    integer, intent(in) :: n
    real(8), intent(in) :: values(n, 2)
    integer :: k
    mean = 0
    if (n == 0) return
    do k = 1, n
      mean = mean + values(k, 1) * values(k, 2)
    end do
    mean = mean / n
  end function

  subroutine settle(field, layers, waves, levels, n)
    integer, intent(in) :: levels, n
    real(8), intent(in) :: field(levels, 2, n)
    type(layer), intent(inout) :: layers(n)
    complex(8), intent(inout) :: waves(n)
    real(8) :: work(0:levels)
    integer :: i, j, k
    !$acc parallel loop private(work)
    rows: do i = 1, n
      work(0) = mean(levels, field(:, :, i))
      !$acc loop seq
      do k = 1, levels
        work(k) = work(k - 1) + field(k, 1, i)
      end do
      do j = 1, 3
        if (layers(i)%flux(1, j) < 0) cycle rows
        layers(i)%flux(2, j) = dim(work(levels), layers(i)%depth)
      end do
      waves(i) = conjg(waves(i)) * spacing(work(1))
      if (work(0) < 0) print *, 'negative mean in column', i
    end do rows
  end subroutine
end module
