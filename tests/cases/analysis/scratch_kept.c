// Scratch variables that plain privatisation cannot have: parts of them come from before the loop, or their last values
// matter though iterations write different parts.
#include <stdio.h>
#include <stdlib.h>

enum { N = 300, M = 9 };
static double table[N][M], result[N], flux[M + 1], sometimes[3];
static float triangle[M];
static short picked[M];

static void edges_set_before(int n, int m, double *work) {
    work[0] = 0.5, work[m] = -2;
#pragma acc kernels copy(work[0:m + 1])
    for (int i = 0; i < n; i++) { // PARALLEL
        for (int k = 1; k < m; k++) work[k] = table[i][k] - table[i][k - 1];
        for (int k = 0; k < m; k++) result[i] = 0.5 * result[i] + work[k + 1] * work[k];
    }
}

static void by_some_iterations(int n, int limit) {
#pragma acc kernels
    for (int i = n - 1; i >= 0; i--) { // PARALLEL
        if (table[i][0] > limit) {
            for (int k = 0; k < 3; k++) sometimes[k] = -table[i][k] / 3;
            result[i] += sometimes[0] * sometimes[2];
        }
        int length = 1 + i * 5 % M, count = 0;
        for (int k = 0; k < length; k++) triangle[k] = table[i][k] + i;
        for (int k = 0; k < length; k++) result[i] += triangle[length - 1 - k];
        for (int k = 0; k < M; k++)
            if (table[i][k] > 8) picked[count++] = k - i;
        for (int k = 0; k < count; k++) result[i] += picked[k] * k;
    }
}

static double by_a_switch(int n, int mode) {
    double gain = 7;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        if (mode > 0) gain = table[i][1];
        result[i] += gain;
    }
    return gain;
}

static void show(void) {
    double sum = 0;
    for (int i = 0; i < N; i++) sum += result[i] * (i % 5 + 1);
    printf("%.6f %.17g %.17g", sum, sometimes[0], sometimes[2]);
    for (int k = 0; k < M; k++) printf(" %g %g %d", flux[k], triangle[k], picked[k]);
    puts("");
}

int main(void) {
    for (int i = 0; i < N * M; i++) table[i / M][i % M] = i * 7 % 13;
    int sizes[] = {0, 1, 5, N};
    for (int at = 0; at < 4; at++) {
        edges_set_before(sizes[at], M - at % 2, flux);
        by_some_iterations(sizes[at], 12 - at);
        printf("%g\n", by_a_switch(sizes[at], at - 2));
        show();
    }
}
