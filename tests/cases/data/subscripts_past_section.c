// Subscripts from data leave the sections of pointers: on a region, on a data construct, and in another function.
#include <stdio.h>
#include <stdlib.h>

typedef struct { double mass, charge; int kind; } body;

static double gather(int n, const int *from, const double *x, int stated) {
    double sum = 0;
#pragma acc parallel loop copyin(from[0:n], x[5:stated]) reduction(+:sum)
    for (int i = 0; i < n; i++) sum += x[from[i]] * (i % 3);  // PARALLEL
    return sum;
}

static void product(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
#pragma acc parallel loop present(start[0:rows + 1], column, value, x[0:rows], y[0:rows])
    for (int r = 0; r < rows; r++) {  // PARALLEL
        double sum = 0;
        for (int k = start[r]; k < start[r + 1]; k++) sum += value[k] * x[column[k]];
        y[r] += sum;
    }
}

int main(void) {
    int n = 300, rows = 100;
    int *from = malloc(n * sizeof *from), *start = malloc((rows + 1) * sizeof *start), *counts = calloc(n, sizeof *counts);
    double *x = malloc(n * sizeof *x), *value = malloc(n * sizeof *value), *y = calloc(rows, sizeof *y);
    body *bodies = calloc(n, sizeof *bodies);
    for (int i = 0; i < n; i++) from[i] = i * 7 % n, x[i] = i, value[i] = i % 5;
    for (int r = 0; r <= rows; r++) start[r] = 3 * r;
    printf("%g\n", gather(n, from, x, n / 2));

#pragma acc data copyin(start[0:rows + 1], from[0:n], value[0:n - 4], x[0:n - 50]) copy(y[0:rows], counts[0:n / 2])
    for (int step = 0; step < 2; step++) {
        product(rows, start, from, value, x, y);
#pragma acc kernels
        for (int i = 0; i < n; i++) counts[from[i] / 2 + 100] += i;  // PARALLEL
#pragma acc parallel loop copy(bodies[10:20])
        for (int i = 0; i < n; i++) bodies[from[i]].mass += i, bodies[from[i]].kind = step;  // PARALLEL
    }
    body chosen[300];
#pragma acc parallel loop copyin(bodies[0:20])
    for (int i = 0; i < n; i++) chosen[i] = bodies[from[i]];  // PARALLEL
    double total = 0;
    for (int i = 0; i < n; i++) total += (i + 1) * (y[i % rows] + counts[i] + bodies[i].mass + chosen[i].kind);
    printf("%.0f\n", total);
}
