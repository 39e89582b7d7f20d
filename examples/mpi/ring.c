// Heat on a ring that is split among the ranks. The halos go from device to device.
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 1200, STEPS = 50 };

int main(int argc, char **argv)
{
    static double u[CELLS + 2], next[CELLS + 2];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int n = CELLS / ranks, left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    for (int i = 1; i <= n; i++) u[i] = (rank * n + i) % 97;

    double squares = 0, total;
#pragma acc data copyin(u) create(next)
    {
        for (int step = 0; step < STEPS; step++) {
#pragma acc host_data use_device(u)
            {
                MPI_Sendrecv(&u[n], 1, MPI_DOUBLE, right, 0, &u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                MPI_Sendrecv(&u[1], 1, MPI_DOUBLE, left, 1, &u[n + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
#pragma acc kernels
            {
                for (int i = 1; i <= n; i++) next[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]);
                for (int i = 1; i <= n; i++) u[i] = next[i];
            }
        }
#pragma acc kernels
        for (int i = 1; i <= n; i++) squares += u[i] * u[i];
    }
    MPI_Reduce(&squares, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("sum of squares %.3f\n", total);
    MPI_Finalize();
}
