/* Nests of more than three parallel loops, and of short ones, whose loops run as one. */
#include <stdio.h>
#include <stdlib.h>

static double checksum(const double *a, long n) {
    double total = 0;
    for (long i = 0; i < n; i++) total += a[i] * (i % 7 + 1);
    return total;
}

static void five_deep(int p, int q, int r, int s, int t) {
    long n = (long)p * q * r * s * t, count = 0;
    double(*a)[q][r][s][t] = calloc(n + 1, sizeof(double));
    int i = -1, j, k, l, m;
#pragma acc kernels copy(a[0:p])
    for (i = 0; i < p; i++) // PARALLEL
        for (j = q - 1; j >= 0; j--) { // PARALLEL
            long plane = i * q + j;
            for (k = 1; k <= r; k++) // PARALLEL
                for (l = 0; l < s; l++) // PARALLEL
                    for (m = 0; m < t; m++) { // PARALLEL
                        if (m == 3) continue;
                        count += plane + k;
                        a[i][j][k - 1][l][m] += plane + 10 * k + l * m;
                    }
        }
    printf("%d %ld %.1f\n", i, count, checksum((double *)a, n));
    free(a);
}

static void four_deep(int p, int q, int r, int s) {
    double(*a)[q][r][s] = calloc(p, sizeof *a);
    long count = 0;
#pragma acc parallel loop collapse(4) copy(a[0:p]) reduction(+:count)
    for (int i = 0; i < p; i++) // PARALLEL
        for (int j = 0; j < q; j++) // PARALLEL
            for (int k = r - 1; k >= 0; k--) // PARALLEL
                for (int l = 0; l < s; l++) { // PARALLEL
                    a[i][j][k][l] += 1000 * i + 100 * j + 10 * k + l;
                    count += i * j + k * l;
                }
    printf("%ld %.1f\n", count, checksum(&a[0][0][0][0], (long)p * q * r * s));
    free(a);
}

static void small_blocks(int n) {
    float(*a)[3][3] = calloc(n, sizeof *a);
    double total = 0;
#pragma acc kernels copy(a[0:n])
    for (int e = 0; e < n; e++) { // PARALLEL
        int weight = e % 5;
        for (int i = 0; i < 3; i++) // PARALLEL
            for (int j = 0; j < 3; j++) a[e][i][j] += weight + 3 * i + j; // PARALLEL
    }
    for (int e = 0; e < n; e++) total += a[e][e % 3][e / 3 % 3] * (e % 4);
    printf("%.1f\n", total);
    free(a);
}

int main(void) {
    five_deep(3, 4, 5, 2, 7);
    five_deep(0, 3, 5, 2, 7);
    four_deep(1, 1, 1, 1);
    four_deep(5, 7, 3, 70);
    four_deep(90, 3, 2, 2);
    small_blocks(1);
    small_blocks(1001);
    return 0;
}
