/* Dynamic time warping of two series: each cell of the table needs three earlier neighbours. */
#include <math.h>
#include "../bench.h"

static void warp(int n, const float *a, const float *b, float cost[][n + 1]) {
#pragma acc kernels present(a[0:n], b[0:n], cost[0:n + 1])
    for (int i = 1; i <= n; i++) {
        for (int j = 1; j <= n; j++) {
            float best = cost[i - 1][j - 1];
            if (cost[i - 1][j] < best) best = cost[i - 1][j];
            if (cost[i][j - 1] < best) best = cost[i][j - 1];
            cost[i][j] = best + fabsf(a[i - 1] - b[j - 1]);
        }
    }
}

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, 6000), reps = argument(argc, argv, 2, 3);
    float *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), (*cost)[n + 1] = calloc(n + 1, sizeof *cost);
    double start = 0, seconds, total = 0;
    for (int i = 0; i < n; i++) {
        a[i] = uniform(i);
        b[i] = uniform(i + n);
        cost[0][i + 1] = cost[i + 1][0] = 1e30f;
    }

#pragma acc data copyin(a[0:n], b[0:n]) copy(cost[0:n + 1])
    {
        for (int rep = 0; rep <= reps; rep++) {
            if (rep == 1) start = now();
            warp(n, a, b, cost);
        }
        seconds = now() - start;
    }
    for (int j = 1; j <= n; j++) total += cost[n][j];
    report("warping", seconds, reps, total);
}
