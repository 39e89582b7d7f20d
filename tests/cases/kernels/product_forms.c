/* flags: -fast
   The forms of a matrix product, at sizes for each tile. Small whole numbers make fused and plain arithmetic agree. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void scaled(int n, int m, int p, double c[n][m], double a[n][p], double b[p][m]) {
#pragma acc kernels copy(c[0:n]) copyin(a[0:n], b[0:p])
    for (int i = 0; i < n; i++) /* PARALLEL */
        for (int k = 0; k < p; k++) {
            double t = 2 * a[i][k];
            for (int j = 0; j < m; j++) c[i][j] -= t * b[k][j]; /* PARALLEL */
        }
}

static void batched(int count, int n, int m, int p, double *c, const double *a, const double *b) {
#pragma acc kernels copy(c[0:count * n * m]) copyin(a[0:count * n * p], b[0:m * p])
    for (int l = 0; l < count; l++) {
        long start = (long)l * n * p;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                double sum = -0.0;
                for (int k = p - 1; k >= 0; k--) {
                    long at = start + k * n + i;
                    sum += a[at] * b[j * p + k];
                }
                c[(l * n + i) * m + j] = 3 * sum + (signbit(sum) ? 1 : 0) - c[(l * n + i) * m + j];
            }
    }
}

/* The first row of `a` and the last of `b` are never read, and are not on the device. */
static void triangles(int n, int p, double c[n][n], double a[n][p], double b[n][p]) {
#pragma acc kernels copy(c[0:n]) copyin(a[1:n - 1], b[0:n - 1])
    {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < i; j++) /* PARALLEL */
                for (int k = 0; k < p; k++) c[i][j] += a[i][k] * b[j][k];
        for (int i = 0; i < n; i++)
            for (int j = i + 1; j < n; j++) {
                double most = 0;
                for (int k = 0; k < p; k++) most = fmax(most, fabs(b[i][k] - a[j][k]));
                c[i][j] = most + i;
            }
    }
}

/* Only the triangle of `b` exists, so no tile may span the batch and the columns. */
static void ragged(int count, int n, int p, double c[count][n][n], double a[count][p], const double *b) {
#pragma acc kernels copy(c[0:count]) copyin(a[0:count], b[0:n * p])
    for (int l = 0; l < count; l++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                for (int k = 0; k < p; k++) c[l][i][j] += a[l][k] * b[(i - j) * p + k];
}

/* A packed triangle has no even strides, and the step needs its indices. */
static void paths(int n, int m, int p, int best[n][m], const short *packed, int b[p][m]) {
#pragma acc parallel loop collapse(2) copy(best[0:n]) copyin(packed[0:n * (n + 1) / 2 + p], b[0:p])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < p; k++) {
                int length = packed[i * (i + 1) / 2 + k] + b[k][j] + (k == j ? -9 : i - k);
                if (length < best[i][j]) best[i][j] = length;
            }
}

/* The step of a blocked factorisation, which reads and writes one array. */
static void trailing(int n, int width, double a[n][n]) {
#pragma acc kernels copy(a[0:n])
    for (int i = width; i < n; i++)
        for (int j = width; j < n; j++)
            for (int k = 0; k < width; k++) a[i][j] -= a[i][k] * a[k][j];
}

static double *numbers(long count, int seed) {
    double *all = malloc(count * sizeof *all + 1);
    for (long at = 0; at < count; at++) all[at] = (at * at / 7 + at * seed) % 7 - 3;
    return all;
}

static void show(double *all, long count) {
    double digest = 0;
    for (long at = 0; at < count; at++) digest += all[at] * (at % 101 + 1);
    printf(" %.0f", digest);
}

static void run(int n, int m, int p) {
    int most = n > m ? n : m;
    double *a = numbers(2L * most * p, 3), *b = numbers(most * p, 5), *c = numbers(2L * most * most, 1);
    scaled(n, m, p, (void *)c, (void *)a, (void *)b), show(c, n * m);
    batched(2, n, m, p, c, a, b), show(c, 2 * n * m);
    triangles(m, p, (void *)c, (void *)a, (void *)b), show(c, m * m);

    ragged(2, n < m ? n : m, p, (void *)c, (void *)a, b), show(c, n * m);
    trailing(m, p, (void *)c), show(c, m * m);

    int *best = calloc(n * m, sizeof *best), *cost = malloc(p * m * sizeof *cost + 1);
    short *packed = malloc((n * (n + 1) / 2 + p) * sizeof *packed);
    for (int at = 0; at < p * m; at++) cost[at] = b[at];
    for (int at = 0; at < n * (n + 1) / 2 + p; at++) packed[at] = at % 23 - 200;
    paths(n, m, p, (void *)best, packed, (void *)cost);
    for (int at = 0; at < n * m; at++) c[at] = best[at];
    show(c, n * m), puts("");
    free(a), free(b), free(c), free(best), free(cost), free(packed);
}

int main(int argc, char **argv) {
    run(2, 3, 1), run(33, 65, 3), run(70, 40, 16), run(67, 131, 43), run(150, 270, 35);
    if (argc > 1) run(atoi(argv[1]), atoi(argv[1]) + 7, 61);
}
