// Heat spreads from one hot edge of a plate. The directives say where to use the GPU, and nothing else.
#include <math.h>
#include <stdio.h>

#define N 96

static double now[N][N], next[N][N];

int main(void)
{
    double change = 0;
    for (int j = 0; j < N; j++)
        now[0][j] = 100;

#pragma acc kernels
    for (int step = 0; step < 50; step++) {
        change = 0;
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++) {
                next[i][j] = 0.25 * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]);
                change = fmax(change, fabs(next[i][j] - now[i][j]));
            }
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                now[i][j] = next[i][j];
    }

    printf("5 cells from the edge: %.4f degrees; last change: %.4f\n", now[5][N / 2], change);
    return 0;
}
