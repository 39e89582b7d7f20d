// Pointers into different rows of one array are ordered, and lie a distance apart.
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    enum { N = 10 };
    int width = 4 + argc;
    double a[N + 1][6], b[N][3][width], sums[N];
    long apart[N];
    for (int i = 0; i <= N; i++)
        for (int j = 0; j < 6; j++) a[i][j] = 10 * i + j;
#pragma acc parallel loop
    for (int i = 0; i < N; i++) {
        sums[i] = 0;
        for (const double *p = &a[i][1]; p < a[i + 1]; p++) sums[i] = 2 * sums[i] + *p;
        apart[i] = &b[i][i % 3][1] - &b[N / 2][1][2];
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i += 2) memmove(a[i], a[i + 1], 4 * sizeof(double));
#pragma acc serial copy(a)
    memmove(&a[1][0], &a[0][4], 5 * sizeof(double));
    for (int i = 0; i < N; i++) printf("%g %ld %g %g %g\n", sums[i], apart[i], a[i][0], a[i][3], a[i][4]);
}
