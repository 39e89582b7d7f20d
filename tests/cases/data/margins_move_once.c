// A guard keeps a right program within its section. The margin that it might touch moves once, and not in each step.
// Nor does each piece of a long array bring the whole.
// moves: 6000000
#include <stdio.h>
#include <stdlib.h>

static void shuffle(double *piece, int n) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) piece[i ^ 3] += i;  // PARALLEL
}

static void smooth(double *restrict to, const double *restrict from, const char *is_wall, int n) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)  // PARALLEL
        if (!is_wall[i]) to[i] = (from[i - 40] + from[i + 40]) / 2;
}

int main(void) {
    enum { n = 1000 };
    static double first[n], second[n];
    static char is_wall[n];
    double *a = first, *b = second;
    for (int i = 0; i < n; i++) a[i] = b[i] = i % 13, is_wall[i] = i < 40 || i >= n - 40;
#pragma acc data copy(a[0:n], b[0:n]) copyin(is_wall)
    for (int step = 0; step < 300; step++) smooth(b, a, is_wall, n), smooth(a, b, is_wall, n);
    double *pieces = calloc(64 * n, sizeof *pieces);
    for (int at = 0; at < 64 * n; at += n) {
#pragma acc data copy(pieces[at:n])
        shuffle(pieces + at, n);
    }
    printf("%.12f %.12f %g\n", a[41], a[500], pieces[5 * n + 1]);
}
