// Few rows with several long inner loops. All values are small whole numbers, so that no order of additions shows.
#include <math.h>
#include <stdio.h>

#define ROOM (3 * 33001)

static double x[ROOM], y[ROOM], out[40], bins[4 * 8];
static int active[8] = {1, 0, 2, 1, 1, 0, 1, 1};

static void report(const char *name)
{
    double sum = 0;
    for (int at = 0; at < ROOM; at++) sum += y[at] * (at % 7 + 1), y[at] = 0;
    printf("%s %.1f:", name, sum);
    for (int at = 0; at < 9; at++) printf(" %.1f", out[at]), out[at] = 0;
    printf("\n");
}

// Each loop needs the one before. The first row's maximum is a zero of either sign.
static void chained(int m, int n)
{
#pragma acc parallel loop copyin(x) copy(y, out)
    for (int r = 0; r < m; r++) {
        const double *row = x + r * n;
        double top = -INFINITY, sum = 1;
        for (int j = 0; j < n; j++)
            if (row[j] * -r > top) top = row[j] * -r;
        for (int j = 0; j < n; j++) {
            y[r * n + j] = row[j] - top;
            sum += y[r * n + j];
        }
        double scale = fmod(sum, 5) + 1;
        for (int j = 0; j < n; j++) y[r * n + j] *= scale;
        out[r] = copysign(1, top) + scale + sum;
    }
    report("chained");
}

static void under_conditions(int m, int n)
{
#pragma acc parallel loop copyin(x, active) copy(y, out)
    for (int r = 2 * m - 2; r >= 0; r -= 2) {
        double count = 7;
        if (!active[r / 2]) {
            out[r] = -1;
            continue;
        }
        for (int j = 1; j <= n; j++) count += x[r / 2 * n + j - 1] > 2;
        if (active[r / 2] > 1)
            for (int j = 0; j < n; j++) y[r / 2 * n + j] = count;
        else
            count = -count;
        out[r] = count;
    }
    report("under conditions");
}

// A chain fills each column, and then its values are counted and added up.
static void chain_then_sums(int m, int n)
{
    double total = 3;
#pragma acc parallel loop reduction(+ : total) copy(y, bins)
    for (int k = 0; k < m; k++) {
        int state = k + 1;
        for (int i = 0; i < n; i++) {
            state = state * 75 % 65537;
            y[i * m + k] = state % 4;
        }
        double sum = state;
        for (int i = 0; i < n; i++) {
            bins[(int)y[i * m + k] * m + k] += 1;
            sum += y[i * m + k];
        }
        total += sum * (k + 1);
    }
    for (int at = 0; at < 8; at++) out[at] = bins[at];
    out[8] = total;
    report("chain then sums");
}

// The first two loops become one. Extremes tie, and the last start is beaten in no row.
static void gathered_and_located(int m, int n)
{
#pragma acc parallel loop copyin(x) copy(out)
    for (int r = 0; r < m; r++) {
        double low = 9, top = -9, bound = 99, weight = -1;
        int first = -1, last = -1, none = -5;
        out[r] = 2;
        for (int j = 0; j < n; j++) out[r] += x[r * n + j];
        for (int j = 0; j < n; j++) low = fmin(low, x[r * n + j]);
        for (int j = 5; j < n; j++)
            if (x[r * n + j] > top) top = x[r * n + j], first = j, weight = x[j];
        out[m + r] = low + first * weight;
        for (int j = n - 1; j >= 0; j -= 2)
            if (x[r * n + j] <= top) top = x[r * n + j], last = j;
        for (int j = 0; j < n; j++)
            if (x[r * n + j] > bound) bound = x[r * n + j], none = j;
        out[2 * m + r] = last + 10 * none + top;
    }
    report("gathered and located");
}

// The loop's length depends on the row, and is zero in the last.
static void lags(int m, int n)
{
#pragma acc parallel loop copyin(x) copy(out)
    for (int lag = 0; lag < m; lag++) {
        out[lag] = 1;
        for (int i = lag * n / 2 + 1; i <= n; i++) out[lag] += x[i] * x[i - lag];
    }
    report("lags");
}

// Each column has so many slices that they are merged in groups.
static void columns(int m, int n)
{
#pragma acc parallel loop copyin(x) copy(y)
    for (int c = 0; c < m; c++) {
        double sum = c;
        for (int i = 0; i < n; i++) sum += x[i * m + c];
        y[c] = sum;
    }
    report("columns");
}

// Each step needs the sum of the one before.
static void iterated(int m, int n)
{
#pragma acc parallel loop copyin(x) copy(out)
    for (int r = 0; r < m; r++) {
        double level = r;
        for (int step = 0; step < 3; step++) {
            double above = 0;
            for (int j = 0; j < n; j++) above += x[r * n + j] > level;
            level = fmod(above, 5);
        }
        out[r] = level;
    }
    report("iterated");
}

int main(void)
{
    for (int at = 0; at < ROOM; at++) x[at] = at * 7 % 11 - 4;
    for (int n = 33001; n > 0; n /= 40) {
        chained(3, n);
        under_conditions(3, n);
        chain_then_sums(3, n);
        gathered_and_located(3, n);
        lags(3, n);
        iterated(2, n);
        columns(70, n / 24);
    }
    return 0;
}
