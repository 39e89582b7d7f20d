/* Common nests at lengths that only the run knows, from square to very narrow. Prints the bytes that each must move
   over its time. */
#include "bench.h"

enum { CELLS = 1 << 26, REPS = 10 };

static void scale(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < columns; j++) b[i * columns + j] = 2 * a[i * columns + j];
}

static void transpose(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < columns; j++) b[j * rows + i] = a[i * columns + j];
}

static void row_sums(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++) {
        b[i] = 0;
        for (long j = 0; j < columns; j++) b[i] += a[i * columns + j];
    }
}

static void column_sums(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long j = 0; j < columns; j++) {
        b[j] = 0;
        for (long i = 0; i < rows; i++) b[j] += a[i * columns + j];
    }
}

static void unit_rows(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++) {
        double sum = 0;
        for (long j = 0; j < columns; j++) sum += a[i * columns + j];
        for (long j = 0; j < columns; j++) b[i * columns + j] = a[i * columns + j] / sum;
    }
}

static void running_rows(long rows, long columns, const double *restrict a, double *restrict b) {
#pragma acc kernels
    for (long i = 0; i < rows; i++) {
        double sum = 0;
        for (long j = 0; j < columns; j++) b[i * columns + j] = sum += a[i * columns + j];
    }
}

int main(void) {
    const struct {
        const char *name;
        void (*run)(long, long, const double *, double *);
        int bytes_per_cell;
    } nests[] = {{"scale", scale, 16},           {"transpose", transpose, 16}, {"row sums", row_sums, 8},
                 {"column sums", column_sums, 8}, {"unit rows", unit_rows, 16}, {"running rows", running_rows, 16}};
    const long widths[] = {4, 64, 8192, 1 << 20};
    double *a = malloc(CELLS * sizeof *a), *b = malloc(CELLS * sizeof *b);
    for (long cell = 0; cell < CELLS; cell++) a[cell] = uniform(cell);

    printf("%-20s", "GB/s, with columns:");
    for (size_t width = 0; width < sizeof widths / sizeof *widths; width++) printf("%9ld", widths[width]);
#pragma acc data copyin(a[0:CELLS]) create(b[0:CELLS])
    for (size_t nest = 0; nest < sizeof nests / sizeof *nests; nest++) {
        printf("\n%-20s", nests[nest].name);
        for (size_t width = 0; width < sizeof widths / sizeof *widths; width++) {
            double start = 0;
            for (int rep = 0; rep <= REPS; rep++) {
                if (rep == 1) start = now();
                nests[nest].run(CELLS / widths[width], widths[width], a, b);
            }
            printf("%9.0f", 1e-9 * nests[nest].bytes_per_cell * CELLS * REPS / (now() - start));
        }
    }
    printf("\n");
}
