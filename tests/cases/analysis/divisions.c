// Subscripts and conditions that hold quotients and remainders of a loop's index.
#include <stdio.h>

enum { SIZE = 4096 };
static double a[SIZE], b[SIZE];

static void show(const char *name) {
    double sum = 0;
    for (int at = 0; at < SIZE; at++) sum += a[at] * (at % 97 + 1);
    printf("%s %.17g\n", name, sum);
    for (int at = 0; at < SIZE; at++) a[at] = at % 13, b[at] = at % 7;
}

static void decoded(int l, int n, int m, int pitch) {
#pragma acc kernels
    for (int at = 0; at < n * m; at++) { // PARALLEL
        int i = at / m, j = at % m;
        a[i * pitch + j] = a[i * pitch + j] / 2 + at;
    }
    show("pitched");
#pragma acc kernels
    for (size_t at = 0; at < (size_t)n * m; at++) { // PARALLEL
        size_t i = at / m, j = at - i * m;
        a[j * n + i] = b[at] + i;
    }
    show("transposed");
#pragma acc kernels
    for (int at = 0; at < l * n * m; at++) { // PARALLEL
        int k = at / (n * m), i = at / m % n, j = at % m;
        a[((k + 1) * (n + 2) + i + 1) * (m + 2) + j + 1] = b[(k * n + i) * m + j];
    }
    show("halo");
#pragma acc kernels
    for (int at = 0; at < n * 8; at++) a[(at & 7) * pitch * 2 + (at >> 3)] = b[at] + at; // PARALLEL
    show("bits");
#pragma acc kernels
    for (size_t i = 0; i < (size_t)n; i++) a[i << 1] = b[i], a[(i << 1) + 1] = i; // PARALLEL
    show("pairs");
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        for (int j = 0; j < 1 << l; j++) a[(i << l) + j] = a[(i << l) + j] / 2 + j;
    show("shifted rows");
}

static void shifted(int n, int period, int shift) {
#pragma acc kernels
    for (int i = 0; i < n; i++) a[(i + shift) % n + n] = b[i] + i; // PARALLEL
    show("rotated");
#pragma acc kernels
    for (int i = 0; i < n; i++) a[i % period] = a[i % period] / 2 + i; // SEQUENTIAL
    show("folded");
#pragma acc kernels
    for (int i = 0; i < n; i++) a[i / period] = a[i / period] / 2 + i; // SEQUENTIAL
    show("grouped");
}

static void red_black(int n, int m, int colour) {
#pragma acc kernels
    for (int i = 1; i < n - 1; i++) // PARALLEL
        for (int j = 1 + ((i + colour) & 1); j < m - 1; j += 2) // PARALLEL
            a[i * m + j] = a[(i - 1) * m + j] + a[(i + 1) * m + j] + a[i * m + j - 1] - a[i * m + j + 1];
    show("red-black");
}

// With a period of zero, no remainder is computed.
static void periods(int n, int period, double *to, const double *from) {
#pragma acc kernels
    for (int i = 1; i < n; i++) {
        if (period != 0 && i % period == 0) continue;
        to[i] = from[i] + 1;
    }
    show("skipped");
#pragma acc kernels
    for (int i = 1; i < n; i++) {
        int rest = period ? i % period : 0;
        if (rest == 0 && period == 0) a[i] = a[i - 1] / 2 + 1;
    }
    show("recurrence");
}

static void levels(int side, const int *start) {
#pragma acc kernels copyin(start[0 : 2])
    for (int i = 0; i < side; i++) // PARALLEL
        for (int j = 0; j < side; j++) { // PARALLEL
            double sum = 0;
            for (int d = 0; d < 4; d++) sum += a[start[0] + (2 * i + d / 2) * 2 * side + 2 * j + d % 2];
            a[start[1] + i * side + j] = sum / 4;
        }
    show("levels");
}

int main(void) {
    show("start");
    decoded(3, 11, 37, 40);
    decoded(2, 9, 7, 5);
    shifted(300, 7, 41);
    shifted(300, 300, -41);
    red_black(20, 37, 0);
    red_black(21, 36, -3);
    periods(500, 0, a, b);
    periods(500, 3, a, b);
    levels(20, (int[]){0, 1600});
    levels(20, (int[]){0, 10});
}
