// Long sums for a few rows, which blocks share in slices. All values are whole, so any order gives the same.
#include <stdio.h>
#include <stdlib.h>

static void show(const double *values, int count)
{
    double sum = 0;
    for (int at = 0; at < count; at++) sum += (at + 1) * values[at];
    printf(" %.0f", sum);
}

static void columns(int rows, int n, const double *a, double *y, double *top)
{
#pragma acc kernels
    for (int j = 0; j < n; j++) { // PARALLEL
        if (j == 1) continue;
        int highest = -j;
        y[j] *= 2;
        for (long i = 1; i <= rows - 1; i++) {
            y[j] += a[i * n + j];
            const int height = a[i * n + j] + i % 7;
            if (height > highest) highest = height;
        }
        top[j] = highest + y[j];
    }
}

static void rows_of(int rows, int n, const double *a, double *y)
{
#pragma acc parallel loop async(1)
    for (int i = 0; i < rows; i++) { // PARALLEL
        double sum = y[i];
        for (size_t j = 0; j < (size_t)n; j++) sum -= a[i * n + j]; // PARALLEL
        y[i] = sum;
    }
#pragma acc wait
}

static void planes(int count, int rows, int n, double a[][rows][n], double *y)
{
#pragma acc kernels
    for (int k = 0; k < count; k++) // PARALLEL
        if (y[k] != 0) {
            double sum = k;
            for (int i = 0; i < rows; i++) {
                sum += i;
                for (int j = 0; j < n; j++) sum += a[k][i][j] * (i % 3);
            }
            y[k] = sum;
        }
}

// These feed a total or run a second loop, so teams share them instead.
static double deviations(int rows, int n, const double *a, double *from_first)
{
    double all = 0;
#pragma acc kernels
    for (int j = 0; j < n; j++) { // PARALLEL
        double sum = j;
        for (int i = 0; i < rows; i++) sum += a[i * n + j];
        all += sum * (j % 5);
        for (int i = 0; i < rows; i++) from_first[i * n + j] = sum - a[i * n + j];
    }
    return all;
}

// With very few rows, each gets kernels of its own.
static double shares(int rows, int n, const double *restrict a, double *restrict b)
{
    double sum = -1, all = 0;
    int i;
#pragma acc kernels
    {
        for (i = 0; i < rows; i++) { // PARALLEL
            if (i == 1) continue;
            sum = i;
            for (int j = 0; j < n; j++) sum += a[i * n + j];
            all += sum;
            for (int j = 0; j < n; j++) b[i * n + j] = sum - a[i * n + j];
        }
        for (int row = 0; row < rows; row++) { // PARALLEL
            double running = row;
            for (int j = 0; j < n; j++) running += a[row * n + j], b[row * n + j] += running;
        }
        for (int row = 0; row < rows; row++) { // PARALLEL
            double top = 0;
            for (int j = 0; j < n; j++) top = b[row * n + j] > top ? b[row * n + j] : top; // PARALLEL
            for (int j = 0; j < n; j++) b[row * n + j] -= top;
        }
    }
    return all + sum + i;
}

static void product(int side, int depth, const double *a, double *c)
{
#pragma acc kernels
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++) { // PARALLEL
            c[i * side + j] = i;
            for (int k = 0; k < depth; k++) c[i * side + j] += a[i * depth + k] * a[k * side + j];
        }
}

int main(void)
{
    enum { SIZE = 120000, RESULTS = 1600 };
    double *a = malloc(SIZE * sizeof *a), *b = malloc(SIZE * sizeof *b), y[RESULTS], top[RESULTS] = {0};
    for (int at = 0; at < SIZE; at++) a[at] = at * 7 % 31 - at % 11;
    for (int at = 0; at < RESULTS; at++) y[at] = at % 4;
    const int shapes[][2] = {{0, 3}, {40, 200}, {513, 200}, {3001, 37}, {39999, 3}, {SIZE, 1}};
    for (int at = 0; at < 6; at++) {
        const int length = shapes[at][0], count = shapes[at][1];
        columns(length, count, a, y, top), show(y, count), show(top, count);
        rows_of(count, length, a, y), show(y, count);
        if (length > 0) planes(count, length / 20, 20, (void *)a, y), show(y, count);
        printf(" %.0f", deviations(length, count, a, b)), show(b, length * count / 9);
        printf(" %.0f", shares(count, length, a, b)), show(b, length * count / 9);
        if (count < 40) product(count, length, a, top), show(top, count * count);
        printf("\n");
    }
    free(a), free(b);
}
