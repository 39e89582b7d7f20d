/* Cholesky factors in place, stored by columns with a leading dimension, as LAPACK stores them. */
#include <math.h>
#include "../bench.h"

#define A(i, j) a[(i) + (j) * lda]

static void factor(int n, double *a, int lda) {
    for (int k = 0; k < n - 1; k++) {
#pragma acc parallel loop present(a[0:n * lda])
        for (int i = k + 1; i < n; i++) A(i, k) /= sqrt(A(k, k));
#pragma acc parallel loop gang present(a[0:n * lda])
        for (int j = k + 1; j < n; j++) {
#pragma acc loop vector
            for (int i = j; i < n; i++) A(i, j) -= A(i, k) * A(j, k);
        }
    }
#pragma acc parallel loop present(a[0:n * lda])
    for (int k = 0; k < n; k++) A(k, k) = sqrt(A(k, k));
}

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, 3000), reps = argument(argc, argv, 2, 2), lda = n + 8, cells = n * lda;
    double *original = malloc(cells * sizeof *original), *a = malloc(cells * sizeof *a);
    double start = 0, seconds, total = 0;
    for (int i = 0; i < cells; i++) original[i] = uniform(i) + (i % (lda + 1) ? 0 : n);

#pragma acc data copyin(original[0:cells]) copyout(a[0:cells])
    {
        for (int rep = 0; rep <= reps; rep++) {
            if (rep == 1) start = now();
#pragma acc parallel loop
            for (int i = 0; i < cells; i++) a[i] = original[i];
            factor(n, a, lda);
        }
        seconds = now() - start;
    }
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) total += A(i, j);
    report("cholesky", seconds, reps, total);
}
