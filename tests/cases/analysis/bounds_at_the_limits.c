// Bounds of 64 bits that stand for "no limit" or "not found" overflow in no test and no range of the launcher.
#include <limits.h>
#include <stdio.h>

enum { N = 1000 };
static double a[N + 8], b[N + 8];

static void up_to(int n, long limit, double *restrict to, const double *restrict from) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        if (i <= limit) to[i + 1] = from[i + 2] + 1;
}

static void above(int n, long floor, double *restrict to) {
#pragma acc kernels
    for (int i = 1; i < n; i++)
        if (i >= floor) to[i - 1] += 2;
}

static void from_match(long found, long n, double *restrict to) {
#pragma acc kernels
    for (long i = found; i < n; i++) to[i + 1] += 3;
}

static void shift(int n, long limit, int by, double *to) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        if (i - by <= limit) to[i + by] = to[i] + 1;
}

static void spread(int n, long limit, int m, double *to) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        if (i + 2 * m <= limit && i >= m) to[m] = to[m] * 0.5 + i;
}

static void report(void) {
    double sum = 0;
    for (int i = 0; i < N + 8; i++) sum += a[i] * (i % 7 + 1);
    printf("%.1f\n", sum);
}

int main(void) {
    for (int i = 0; i < N + 8; i++) b[i] = i % 5;
    up_to(N, LONG_MAX, a, b), report();
    above(N, LONG_MIN, a), report();
    from_match(LONG_MAX, N, a), report();
    shift(N, LONG_MAX, 3, a), report();
    spread(N, LONG_MAX, 3, a), report();
}
