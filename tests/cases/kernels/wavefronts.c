// Tables that are filled from their neighbours, and sweeps. Each must have the serial program's bits.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most = 140 * 140 };
static int t[most], e[most], f[most];
static double u[most], rhs[most];
static char a[140], b[140];

static int larger(int x, int y) { return x > y ? x : y; }

static void fill(void) {
    for (int i = 0; i < most; i++) t[i] = e[i] = f[i] = i * i % 13, u[i] = i * 7 % 11 / 3.0, rhs[i] = i % 5 / 7.0;
    for (int i = 0; i < 140; i++) a[i] = i * i % 7 % 4, b[i] = i * 5 % 11 % 4;
}

static void show(const char *name, double more) {
    unsigned long hash = 0, bits;
    for (int i = 0; i < most; i++) memcpy(&bits, &u[i], 8), hash = (hash * 31 + t[i] + 3 * e[i] + 5 * f[i] + bits) % 1000000007;
    printf("%s %lu %.10g\n", name, hash, more);
    fill();
}

// The guards keep the first row and column from reading outside the table.
static void common_subsequence(int n, int m, int (*length)[m]) {
#pragma acc kernels
    for (int j = 0; j < n; j++) // PARALLEL
        for (int i = 0; i < m; i++) // PARALLEL
            if (i == 0 || j == 0) length[j][i] = 0;
            else if (a[j - 1] == b[i - 1]) length[j][i] = length[j - 1][i - 1] + 1;
            else length[j][i] = larger(length[j - 1][i], length[j][i - 1]);
    show("subsequence", 0);
}

static void affine_gaps(int n, int m) {
    int best = 0, best_j = -1, best_i = -1;
#pragma acc kernels
    for (int j = 1; j < n; j++) { // PARALLEL
        const char mine = a[j];
        for (int i = 1; i < m; i++) { // PARALLEL
            const int at = j * m + i;
            e[at] = larger(e[at - 1] - 1, t[at - 1] - 3);
            f[at] = larger(f[at - m] - 1, t[at - m] - 3);
            const int score = larger(larger(e[at], f[at]), t[at - m - 1] + (mine == b[i] ? 2 : -1));
            t[at] = score;
            if (score > best) best = score, best_j = j, best_i = i;
        }
    }
    show("gaps", best * 1e6 + best_j * 1e3 + best_i);
}

static void nine_points(int n, int m) {
    double change = 0;
#pragma acc kernels
    for (int j = n - 2; j > 0; j--) // PARALLEL
        for (int i = m - 2; i > 0; i--) { // PARALLEL
            const double old = u[j * m + i];
            u[j * m + i] = (u[(j - 1) * m + i - 1] + u[(j - 1) * m + i] + u[(j - 1) * m + i + 1] + u[j * m + i - 1] + old +
                            u[j * m + i + 1] + u[(j + 1) * m + i - 1] + u[(j + 1) * m + i] + u[(j + 1) * m + i + 1]) / 9;
            change += fabs(u[j * m + i] - old);
        }
    show("nine", change);
}

static void many_sweeps(int sweeps, int n, int m, double (*v)[m]) {
#pragma acc kernels
    for (int sweep = 0; sweep < sweeps; sweep++) // PARALLEL
        for (int j = 1; j < n - 1; j++) // PARALLEL
            for (int i = 1; i < m - 1; i++) // PARALLEL
                v[j][i] = 0.2 * (v[j - 1][i + 1] + v[j + 1][i - 1] + v[j][i - 1] + v[j][i + 1] + v[j + 1][i] - rhs[j * m + i]);
    show("sweeps", 0);
}

static void dither(int n, int m) {
#pragma acc kernels
    for (int j = 0; j < n - 1; j++) // PARALLEL
        for (int i = 1; i < m - 1; i++) { // PARALLEL
            const int level = t[j * m + i] > 6 ? 12 : 0, error = t[j * m + i] - level;
            t[j * m + i] = level;
            if (error == 0) continue;
            t[j * m + i + 1] += error * 7 / 16;
            t[(j + 1) * m + i - 1] += error * 3 / 16;
            t[(j + 1) * m + i + 1] += error / 2;
        }
    show("dither", 0);
}

// Each cell reads its whole row and column so far.
static void any_gaps(int n, int m, int (*score)[m]) {
#pragma acc kernels
    for (int j = 1; j < n; j++) // PARALLEL
        for (int i = 1; i < m; i++) { // PARALLEL
            int best = score[j - 1][i - 1] + (a[j] == b[i]);
            for (int k = 0; k < i; k += 3) best = larger(best, score[j][k] - (i - k) % 5);
            for (int k = 0; k < j; k += 3) best = larger(best, score[k][i] - (j - k) % 4);
            score[j][i] = best;
        }
    show("any gaps", 0);
}

static void distance(int n, int m, int **d) {
#pragma acc kernels copy(d[0:n][0:m])
    for (size_t j = 1; j < n; j++) // PARALLEL
        for (size_t i = 1; i < m; i++) // PARALLEL
            d[j][i] = -larger(-d[j - 1][i - 1] - (a[j] != b[i]), larger(-d[j - 1][i], -d[j][i - 1]) - 1);
    show("distance", 0);
}

// One row stands for the table, and scalars pass along it.
static void one_row(int n, int m) {
#pragma acc kernels
    for (int j = 1; j < n; j++) { // PARALLEL
        int diagonal = t[0], sum = 0;
        t[0] = j;
        for (int i = 1; i < m; i++) { // PARALLEL
            const int above = t[i];
            t[i] = -larger(-diagonal - (a[j] != b[i]), larger(-above, -t[i - 1]) - 1);
            diagonal = above;
            sum += above;
        }
        e[j] = sum;
    }
    show("one row", 0);
}

// A triangle, from its last row, with an extreme of reals that depends on the order if it meets a NaN.
static void triangle(int n, double (*v)[n], int has_nan) {
    double top = -1;
    if (has_nan) v[2][n - 3] = NAN;
#pragma acc kernels
    for (int j = n - 2; j >= 0; j--) // PARALLEL
        for (int i = j + 1; i < n; i++) // PARALLEL
            v[j][i] = (v[j + 1][i] + v[j][i - 1]) / 2 - (a[j] == b[i]);
#pragma acc kernels
    for (int j = 1; j < n; j++) // PARALLEL
        for (int i = 1; i < n; i++) { // PARALLEL
            const double own = v[j][i];
            v[j][i] = fmax(v[j - 1][i], v[j][i - 1]) / 2 + 1;
            top = top > own ? top : own;
        }
    show("triangle", top);
}

int main(int argc, char **argv) {
    const int sizes[][2] = {{133 + argc, 70}, {3, 135}, {67, 3}, {1, 1}};
    int *rows[140];
    fill();
    for (int size = 0; size < 4; size++) {
        const int n = sizes[size][0], m = sizes[size][1];
        for (int j = 0; j < n; j++) rows[j] = t + (n - 1 - j) * m;
        common_subsequence(n, m, (void *)t);
        affine_gaps(n, m);
        nine_points(n, m);
        many_sweeps(11, n / 3 + 1, m / 2 + 1, (void *)u);
        dither(n, m);
        any_gaps(n / 3, m, (void *)t);
        distance(n, m, rows);
        one_row(n, m);
        triangle(m, (void *)u, size == 1);
    }
}
