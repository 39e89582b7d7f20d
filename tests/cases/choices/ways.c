// Nests for which the cost model weighs whole steps, each at lengths that lead to every version.
#include <stdio.h>
#include <stdlib.h>

static void pairs(int n, const long *restrict x, long *restrict force) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            long pull = (x[i] - x[j]) % 13;
            force[i] += pull;
            force[j] -= pull;
        }
}

// Its terms are whole numbers, so their order does not show.
static void assemble(int rows, int columns, const long *restrict load, double node[restrict][columns + 1]) {
#pragma acc kernels
    for (int j = 0; j < rows; j++)
        for (int i = 0; i < columns; i++) {
            double part = load[j * columns + i];
            node[j][i] += part, node[j][i + 1] += 2 * part;
            node[j + 1][i] += 3 * part, node[j + 1][i + 1] -= part;
        }
}

static void row_sums(int rows, int columns, unsigned long table[][columns]) {
#pragma acc kernels
    for (int j = 1; j < rows; j++) {  // PARALLEL
        unsigned long sum = j;
        for (int i = 0; i < columns; i++) table[j][i] = sum += table[j - 1][i];
    }
}

static void few_rows(int columns, unsigned long table[6][columns]) {
#pragma acc kernels
    for (int j = 1; j < 6; j++)  // PARALLEL
        for (int i = 1; i < columns; i++) table[j][i] = table[j - 1][i] / (table[j][i - 1] % 7 + 1) + i;
}

static void few_sweeps(int n, unsigned long grid[n][n]) {
#pragma acc kernels
    for (int sweep = 0; sweep < 3; sweep++)
        for (int j = 1; j < n - 1; j++)  // PARALLEL
            for (int i = 1; i < n - 1; i++)
                grid[j][i] = (grid[j - 1][i] + grid[j + 1][i] + grid[j][i - 1] + 3 * grid[j][i + 1]) / 5;
}

enum { most = 20000 };
static long input[most];
static unsigned long output[most];
static double nodes[most];

static void print_and_reset(void) {
    unsigned long hash = 0;
    for (int i = 0; i < most; i++) {
        hash = hash * 31 + output[i] + (long)nodes[i];
        output[i] = input[i] = i * 7919L % 1013, nodes[i] = 0;
    }
    printf("%lu\n", hash);
}

int main(void) {
    print_and_reset();
    const int shapes[][2] = {{0, 5}, {1, 1}, {3, 4500}, {37, 41}, {600, 3}};
    for (int k = 0; k < 5; k++) {
        const int rows = shapes[k][0], columns = shapes[k][1];
        pairs(rows, input, (long *)output), print_and_reset();
        assemble(rows, columns, input, (void *)nodes), print_and_reset();
        row_sums(rows, columns, (void *)output), print_and_reset();
        few_rows(rows + 1, (void *)output), print_and_reset();
        few_sweeps(rows % 64 + 1, (void *)output), print_and_reset();
    }
}
