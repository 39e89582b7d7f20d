// Loops that are parallel only if a test passes, each run with values that pass it and with values that do not.
#include <stdio.h>

enum { N = 40, SIZE = 4000 };
static int a[SIZE], b[SIZE], start[N + 1], weight[N];

static void ragged_rows(int n) {
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        for (int k = start[i]; k < start[i + 1]; k++) a[k] = a[k] % 50 * 3 + i;
#pragma acc kernels
    for (int i = n - 1; i >= 0; i--) // PARALLEL
        for (int j = 0; j < weight[i]; j++) b[start[i] + j] = b[start[i] + j] / 2 + i + j;
}

static void knapsack(int n, int m) {
#pragma acc kernels
    for (int i = 1; i < n; i++)
        for (int w = 0; w < m; w++) { // PARALLEL
            int best = a[(i - 1) * m + w];
            if (weight[i] <= w && a[(i - 1) * m + w - weight[i]] + i > best) best = a[(i - 1) * m + w - weight[i]] + i;
            a[i * m + w] = best;
        }
}

static void planes(int n, int to, int from, int offset) {
#pragma acc kernels
    for (int j = 1; j < n - 1; j++) // PARALLEL
        for (int i = 1; i < n - 1; i++) // PARALLEL
            a[(to * n + j) * n + i] = (a[(from * n + j - 1) * n + i] + a[(from * n + j) * n + i + 1]) % 101;
#pragma acc kernels
    for (int j = 1; j < n; j++) // PARALLEL
        for (int i = 0; i < n; i++) b[offset + j * n + i] = b[(j - 1) * n + i] % 97 + 1;
}

static void pitched(int n, int pitch) {
#pragma acc kernels
    for (int j = 1; j < 9; j++)
        for (int i = 0; i < n; i++) a[j * pitch + i] = a[(j - 1) * pitch + i] * 3 % 89; // PARALLEL
}

static void asserted(int n, int is_running) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) a[i + 64] = a[i] % 83 + 1; // PARALLEL
#pragma acc parallel loop
    for (int i = 1; i < n; i++) { // PARALLEL
        b[i] += i;
        if (is_running) b[i] = b[i - 1] * b[i] % 79;
    }
}

static void fused(int n, int *to, const int *from, int *twice) {
#pragma acc kernels copy(to[0:n], twice[0:n]) copyin(from[0:n])
    {
#pragma acc loop independent
        for (int i = 0; i < n; i++) to[i] = from[i] + 1; // PARALLEL
#pragma acc loop independent
        for (int i = 0; i < n; i++) twice[i] = 2 * to[i] + from[i];
    }
}

static void show(void) {
    unsigned long sum = 0;
    for (int i = 0; i < SIZE; i++) sum = sum * 31 + a[i] + 7 * b[i];
    printf("%lu\n", sum);
}

int main(void) {
    for (int passes = 1; passes >= 0; passes--) {
        for (int i = 0; i < SIZE; i++) a[i] = i % 23, b[i] = i % 29;
        for (int i = 0; i < N; i++) weight[i] = i % 7, start[i + 1] = start[i] + i % 7;
        if (!passes) start[20] = 3, weight[5] = -2;
        ragged_rows(N), show();
        knapsack(8, 30), show();
        planes(12, passes, 0, passes ? 144 : 5), show();
        pitched(20, passes ? 23 : 11), show();
        asserted(passes ? 64 : 200, !passes), show();
        fused(50, a, passes ? b : a, a + 100), show();
    }
}
