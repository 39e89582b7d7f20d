// More rows than a grid has blocks along y, and a copy long enough to go through pinned buffers.
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int rows = 70001, n = 2500003;
    int(*tall)[3] = calloc(rows, sizeof *tall);
    double *big = malloc(n * sizeof *big), sum = 0;
#pragma acc kernels loop gang
    for (int i = 0; i < rows; i++) // PARALLEL
#pragma acc loop vector(4)
        for (int j = 0; j < 3; j++) tall[i][j] += i % 100 + j;
    for (int i = 0; i < n; i++) big[i] = i % 1000;
#pragma acc kernels
    for (int i = 0; i < n; i += 1001) big[i] += tall[i % rows][2]; // PARALLEL
    for (int i = 0; i < n; i++) sum += big[i] * (i % 17);
    printf("%.0f %d\n", sum, tall[rows - 1][2]);
}
