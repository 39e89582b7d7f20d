! Two ranks swap interleaved columns of device data without blocking, and then reduce and gather on the device.
program halos
#ifdef MODERN
  use mpi_f08
#define HANDLE(kind) type(kind)
#else
  use mpi
#define HANDLE(kind) integer
#endif
  implicit none
  integer :: grid(4, 6), rank, other, error, i
  integer, device, allocatable :: mine(:), gathered(:)
  integer :: seen(5)
  HANDLE(MPI_Datatype) :: row
  HANDLE(MPI_Request) :: requests(4)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  other = 1 - rank
  call MPI_Type_vector(6, 1, 4, MPI_INTEGER, row, error)
  call MPI_Type_commit(row, error)
  grid = -1
  !$acc data copy(grid)
  !$acc kernels
  do i = 1, 6
    grid(2, i) = 100 * rank + i
    grid(3, i) = 100 * rank + 10 * i
  end do
  !$acc end kernels
  !$acc host_data use_device(grid)
  call MPI_Irecv(grid(1, 1), 1, row, other, 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Irecv(grid(4, 1), 1, row, other, 1, MPI_COMM_WORLD, requests(2), error)
  call MPI_Isend(grid(3, 1), 1, row, other, 0, MPI_COMM_WORLD, requests(3), error)
  call MPI_Isend(grid(2, 1), 1, row, other, 1, MPI_COMM_WORLD, requests(4), error)
  !$acc end host_data
  !$acc kernels
  grid(2, :) = 7
  !$acc end kernels
  call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, error)
  !$acc end data

  allocate(mine(2), gathered(5))
  mine = rank + 1
  gathered = 9
  call MPI_Allreduce(MPI_IN_PLACE, mine, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Gatherv(mine, 2, MPI_INTEGER, gathered, [2, 2], [0, 3], MPI_INTEGER, 0, MPI_COMM_WORLD, error)
  seen = gathered
  if (rank == 0) print '(*(i0, :, " "))', grid(:, 5), seen
  call MPI_Finalize(error)
end
