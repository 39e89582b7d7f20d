// Tiles keep each sum's order, so rounding shows any slip. No size is a multiple of a tile's.
#include <stdio.h>

enum { L = 150, M = 37, N = 131 };
static float a[L][M], b[M][N], c[L][N], turned[N][L];
static double gram[L][L];

int main(void)
{
    for (int i = 0; i < L; i++)
        for (int k = 0; k < M; k++) a[i][k] = 1.0f / (1 + (i * 7 + k) % 23);
    for (int k = 0; k < M; k++)
        for (int j = 0; j < N; j++) b[k][j] = 0.1f * ((k * 5 + j) % 17 - 8);
#pragma acc kernels
    {
        for (int i = 0; i < L; i++)
            for (int j = 0; j < N; j++) { // PARALLEL
                c[i][j] = i - j;
                for (int k = 0; k < M; k++) c[i][j] += a[i][k] * b[k][j];
            }
        for (int j = 0; j < N; j++)
            for (int i = 0; i < L; i++) turned[j][i] = 2 * c[i][j]; // PARALLEL
    }
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < L; i++)
        for (int j = 0; j < L; j++) { // PARALLEL
            double nearest = 1e9;
            for (int k = 0; k < M; k++)
                if (a[i][k] + a[j][k] < nearest) nearest = a[i][k] + a[j][k];
            gram[i][j] = nearest;
        }
    double sums[3] = {0};
    for (int i = 0; i < L; i++)
        for (int j = 0; j < N; j++) {
            sums[0] += c[i][j] * (i + 3 * j);
            sums[1] += turned[j][i] * (2 * i + j);
            sums[2] += gram[i][j + L - N] * (i + j);
        }
    printf("%.17g %.17g %.17g\n", sums[0], sums[1], sums[2]);
}
