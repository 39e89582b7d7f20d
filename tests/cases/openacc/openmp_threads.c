// flags: -fopenmp
#include <stdio.h>

int main(void)
{
    static long rows[4][500];
    long totals[4], shared[500];
#pragma omp parallel for
#pragma acc parallel loop
    for (int i = 0; i < 500; i++) shared[i] = i; // PARALLEL
#pragma omp parallel for num_threads(4)
    for (int t = 0; t < 4; t++) {
        long total = 0, *row = rows[t];
        for (int pass = 0; pass < 20; pass++) {
#pragma acc kernels
            for (int i = 0; i < 500; i++) { // PARALLEL
                row[i] += shared[i] * t;
                total += row[i];
            }
        }
        totals[t] = total;
    }
    printf("%ld %ld %ld\n", totals[1], totals[2], totals[3]);
}
