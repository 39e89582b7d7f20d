// Scratch arrays that one of a thread's loops fills and the next reads near its index. Some loops cannot be joined.
#include <stdio.h>

#define COLUMNS 40
#define LEVELS 50

static double t[LEVELS][COLUMNS], out[LEVELS][COLUMNS];

static void report(const char *name)
{
    double sum = 0;
    for (int k = 0; k < LEVELS; k++)
        for (int i = 0; i < COLUMNS; i++) {
            sum += (out[k][i] + 3 * t[k][i]) * ((k + i) % 7 + 1);
            out[k][i] = 0, t[k][i] = (5 * k + 3 * i) % 13 - 4;
        }
    printf("%s %a\n", name, sum);
}

// The ends are set apart, and a scalar passes from there into the sweep.
static void tridiagonal(int n)
{
    double a[LEVELS], b[LEVELS], c[LEVELS], ratio[LEVELS], pivot;
#pragma acc parallel loop private(a, b, c, ratio, pivot) copyin(t) copy(out)
    for (int i = 0; i < COLUMNS; i++) {
#pragma acc loop seq
        for (int k = 0; k < n; k++) {
            a[k] = c[k] = -1 - t[k][i] * t[k][i];
            b[k] = 1 - 2 * a[k];
        }
        b[0] += a[0];
        b[n - 1] += c[n - 1];
        pivot = b[0];
        out[0][i] = t[0][i] / pivot;
        for (int k = 1; k < n; k++) {
            ratio[k] = c[k - 1] / pivot;
            pivot = b[k] - a[k] * ratio[k];
            out[k][i] = (t[k][i] - a[k] * out[k - 1][i]) / pivot;
        }
        for (int k = n - 2; k >= 0; k--) out[k][i] -= ratio[k + 1] * out[k + 1][i];
    }
    report("tridiagonal");
}

// Downwards, with a window on both sides and lengths from data.
static void centred(int n)
{
#pragma acc parallel loop copy(t, out)
    for (int i = 0; i < COLUMNS; i++) {
        int depth = n - i % 3 > 1 ? n - i % 3 : 1;
        double flux[depth + 1];
        flux[depth] = i;
#pragma acc loop seq
        for (long j = depth - 1; j > 0; j--) flux[j] = t[j][i] - t[j - 1][i];
        flux[0] = -2;
        double carried = 0;
        for (int k = depth - 1; k >= 1; k--) t[k][i] = carried += flux[k + 1] - 2 * flux[k] + flux[k - 1];
        out[0][i] = carried;
    }
    report("centred");
}

// The second loop overwrites what the first has yet to read, or needs its total.
static void kept_apart(int n)
{
#pragma acc parallel loop copy(t, out)
    for (int i = 0; i < COLUMNS; i++) {
        double mean[LEVELS], square[LEVELS], total = 0;
#pragma acc loop seq
        for (int k = 1; k < n; k++) mean[k] = t[k][i] + t[k - 1][i];
        for (int k = 1; k < n; k++) t[k][i] = mean[k] - t[k - 1][i];
#pragma acc loop seq
        for (int k = 0; k < n; k++) total += square[k] = t[k][i] * t[k][i];
        for (int k = 0; k < n; k++) out[k][i] = total -= square[k];
    }
    report("kept apart");
}

// An unsigned length of zero, and a subscript that is far off where its condition fails.
static void odd_ends(unsigned m, int at)
{
#pragma acc parallel loop copyin(t) copy(out)
    for (int i = 0; i < COLUMNS; i++) {
        double w[LEVELS];
#pragma acc loop seq
        for (long j = 0; j < m; j++) w[j] = 2 * t[j][i];
        if (at >= 0 && at < m) w[at] += 100;
#pragma acc loop seq
        for (long j = 0; j < m; j++) out[j][i] = w[j];
    }
    report("odd ends");
}

// The cap on the columns only says that there is no limit.
static void uncapped(int n, int most)
{
#pragma acc parallel loop gang copyin(t) copy(out)
    for (int k = 0; k < n; k++) {
        int width = k + 1 < most ? k + 1 : most;
#pragma acc loop vector
        for (int i = 0; i < width; i++)
            for (int l = 0; l <= k; l++) out[k][i] = out[k][i] / 2 + t[l][i];
    }
    report("uncapped");
}

int main(void)
{
    report("start");
    for (int n = LEVELS; n > 0; n /= 5) tridiagonal(n), centred(n), kept_apart(n);
    tridiagonal(1), centred(1), kept_apart(0);
    odd_ends(0, 0), odd_ends(9, 4), odd_ends(9, 2147483647);
    uncapped(COLUMNS, 7), uncapped(COLUMNS, 2147483647);
    return 0;
}
