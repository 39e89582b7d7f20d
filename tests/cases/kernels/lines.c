/* Recurrences along rows keep the serial program's bits, for any length and number of rows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { float gain, level; } Sample;

static unsigned long digest(const void *memory, size_t bytes) {
    unsigned long all = 0;
    for (size_t at = 0; at < bytes; at++) all = all * 1000003 + ((const unsigned char *)memory)[at];
    return all;
}

static void thomas(int m, int n, double a[m][n], double b[m][n], double c[m][n], double d[m][n]) {
#pragma acc parallel loop copyin(a[0:m], b[0:m]) copy(c[0:m], d[0:m])
    for (int j = 0; j < m; j++) { /* PARALLEL */
        c[j][0] /= b[j][0];
        d[j][0] /= b[j][0];
        for (int i = 1; i < n; i++) { /* SEQUENTIAL */
            double pivot = 1 / (b[j][i] - a[j][i] * c[j][i - 1]);
            c[j][i] *= pivot;
            d[j][i] = (d[j][i] - a[j][i] * d[j][i - 1]) * pivot;
        }
        for (int i = n - 2; i >= 0; i--) d[j][i] -= c[j][i] * d[j][i + 1];
    }
}

/* Flattened, with neighbours that exist only under a condition, and elements of three sizes. */
static void filter(int m, int n, const float *x, float *y, unsigned char *is_loud, double *energy) {
#pragma acc kernels copyin(x[0:m * n]) copy(y[0:m * n], is_loud[0:m * n]) copyout(energy[0:m * n])
    for (int j = 0; j < m; j++) { /* PARALLEL */
        double total = 0;
        for (int i = 0; i < n; i++) {
            int at = j * n + i;
            float sum = x[at];
            if (i >= 2) sum += 0.3f * x[at - 2] + 0.5f * y[at - 1] - 0.25f * y[at - 2];
            if (i + 1 < n) sum -= 0.1f * x[at + 1];
            y[at] = sum;
            total = 0.5 * total + sum;
            energy[at] = total;
            if (is_loud[at] == 3) continue;
            if (sum > 0.9f) is_loud[at] = 1;
        }
    }
}

/* In place with a neighbour on each side, in some rows only, several times, and with a total. */
static long relax(int m, int n, int u[m][n]) {
    long all = 0;
#pragma acc parallel loop reduction(+:all) copy(u[0:m])
    for (int j = 0; j < m; j++) {
        if (j > 40 && j % 3 == 0) continue;
#pragma acc loop seq
        for (int pass = 0; pass <= j / 33; pass++)
            for (int i = 1; i < n - 1; i++) {
                u[j][i] = (u[j][i - 1] + 3 * u[j][i + 1] + u[j][i] + pass) % 1009;
                all += u[j][i];
            }
    }
    return all;
}

/* Two interleaved channels that run against the index, members of structs, and rows that an index finds. */
static void mirrored(int m, int n, const Sample *in, const int *row, float *restrict out) {
#pragma acc parallel loop copyin(in[0:m * n], row[0:m]) copy(out[0:2 * m * n])
    for (int j = 0; j < m; j++)
        for (int i = 1; i < n; i++) {
            const Sample *from = &in[row[j] * n + i];
            out[2 * (j * n + n - 1 - i)] = out[2 * (j * n + n - i) + 1] * from->gain + from->level;
            out[2 * (j * n + n - 1 - i) + 1] = out[2 * (j * n + n - i)] * 0.5f - from->level;
        }
}

/* The row's first element is read throughout, and so must not be stale. */
static void with_first(int m, int n, double x[m][n], double w[m][n]) {
#pragma acc kernels copy(x[0:m]) copyin(w[0:m])
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++) x[j][i] = x[j][0] * w[j][i] + x[j][i / 2];
}

/* All threads read the same structs and numbers, from the last to the first. */
static void pairs(int m, int n, const Sample *in, const double *weight, float *restrict field) {
#pragma acc parallel loop copyin(in[0:m * n], weight[0:n]) copyout(field[0:m])
    for (int j = 0; j < m; j++) {
        float sum = 0;
#pragma acc loop seq
        for (int i = n - 1; i >= 0; i--) sum = 0.5f * sum + (in[i].gain - in[j].gain) * in[i].level * weight[i] + i;
        field[j] = sum;
    }
}

static void run(int m, int n) {
    size_t cells = (size_t)m * n;
    double *a = malloc(cells * 8), *b = malloc(cells * 8), *c = malloc(cells * 8), *d = malloc(cells * 8);
    float *x = malloc(cells * 4), *y = calloc(cells, 4), *out = calloc(2 * cells, 4);
    Sample *in = malloc(cells * sizeof *in);
    int *u = malloc(cells * 4), *row = malloc(m * 4);
    unsigned char *is_loud = malloc(cells);
    for (size_t at = 0; at < cells; at++) {
        u[at] = at * 7919 % 1009, is_loud[at] = at % 5, x[at] = u[at] / 1009.0f;
        a[at] = -x[at], b[at] = 3 + at % 7, c[at] = x[at] - 1, d[at] = at % 11;
        in[at] = (Sample){x[at], at % 3};
    }
    for (int j = 0; j < m; j++) row[j] = j * 5 % m;
    thomas(m, n, (void *)a, (void *)b, (void *)c, (void *)d);
    filter(m, n, x, y, is_loud, b);
    long all = relax(m, n, (void *)u);
    mirrored(m, n, in, row, out);
    with_first(m, n, (void *)c, (void *)a);
    pairs(m, n, in, a, y);
    printf("%d %d: %lx %lx %lx %lx %lx %lx %ld %lx\n", m, n, digest(c, cells * 8), digest(d, cells * 8), digest(y, cells * 4),
           digest(is_loud, cells), digest(b, cells * 8), digest(u, cells * 4), all, digest(out, cells * 8));
    free(a), free(b), free(c), free(d), free(x), free(y), free(out), free(in), free(u), free(row), free(is_loud);
}

int main(void) {
    int sizes[][2] = {{1, 1}, {32, 2}, {33, 3}, {64, 32}, {70, 33}, {5, 200}, {97, 131}};
    for (int at = 0; at < 7; at++) run(sizes[at][0], sizes[at][1]);
}
