// Products with a triangular matrix, into a triangle, and of few rows and columns with a long sum. All values are small
// whole numbers, so no order of adding rounds.
// flags: -fast
#include <stdio.h>

enum { most = 70, longest = 2600 };
static double a[most][most], b[most][most], c[most][most], tall[longest][most];

static void show(const char *name) {
    double hash = 0;
    for (int i = 0; i < most; i++)
        for (int j = 0; j < most; j++) {
            hash += c[i][j] * (1 + (i * 5 + j) % 11);
            a[i][j] = (i + 3 * j) % 7 - 3, b[i][j] = (i * j) % 5 - 1, c[i][j] = (i ^ j) % 3;
        }
    printf("%s %.0f\n", name, hash);
}

static void triangles(int n, int m, double (*restrict a)[most], double (*restrict b)[most], double (*restrict c)[most]) {
#pragma acc kernels
    for (int i = n - 1; i >= 0; i--) // PARALLEL
        for (int j = 0; j < m; j++) { // PARALLEL
            double sum = 1;
            for (int k = i > j ? i : j; k < n; k++) sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
    show("from the diagonal");
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        for (int k = 0; k <= i; k++)
            for (int j = 0; j < m; j++) c[i][j] -= a[i][k] * b[k][j];
    show("up to the diagonal");
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        for (int j = 0; j <= i; j++) c[i][j] *= 2;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++) c[i][j] += 3 * a[i][k] * a[j][k];
    }
    show("into a triangle");
#pragma acc kernels
    for (int i = 0; i < m; i++) { // PARALLEL
        const double mean = b[0][i];
        for (int j = i; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += (a[k][i] - mean) * (a[k][j] - b[1][j]);
            c[i][j] = c[j][i] = sum;
        }
    }
    show("centred");
}

static void few(int n, int steps, int pitch, double *restrict c, const double *restrict tall) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++) // PARALLEL
        for (int j = 0; j < n - 3; j++) {
            double sum = c[i * pitch + j];
            for (int k = 1; k < steps; k++) sum += tall[k * pitch + i] * tall[(k - 1) * pitch + j];
            c[i * pitch + j] = 2 * sum - 3 * c[i * pitch + j];
        }
    show("long sums");
}

int main(void) {
    for (int k = 0; k < longest; k++)
        for (int i = 0; i < most; i++) tall[k][i] = (k + i * i) % 5 - 2;
    show("start");
    triangles(most, most - 1, a, b, c), triangles(33, most, a, b, c);
    few(40, longest, most, *c, *tall), few(most, 1500, most, *c, *tall);
}
