// Recurrences along rows of different lengths, and across memory with short loops over components.
#include <stdio.h>

enum { rows = 70, most = 150 };
static double a[rows][most], across[most][3][rows];
static int lengths[rows];

int main(int argc, char **argv) {
    int n = rows - 1 + argc, m = most - 1 + argc;
    for (int j = 0; j < rows; j++) {
        lengths[j] = j < 32 ? most - j % 7 * 9 : j * j % most;
        for (int i = 0; i < most; i++) a[j][i] = across[i][i % 3][j] = (i * 7 + j) % 11;
    }
#pragma acc parallel loop
    for (int j = 0; j < n; j++) { // PARALLEL
        for (int i = 1; i < lengths[j]; i++) a[j][i] += 0.5 * a[j][i - 1];
        for (int i = m - 3; i >= j; i--) a[j][i] -= 0.25 * a[j][i + 2];
    }
#pragma acc parallel loop
    for (int j = 0; j < n; j++) { // PARALLEL
        for (int i = 0; i < m - 1; i++) {
            const int next = i + 1;
            for (int c = 0; c < 3; c++) across[next][c][j] -= 0.5 * across[i][2 - c][j];
        }
        for (int i = lengths[j] - 2; i >= 0; i--) across[i][0][j] += 0.125 * across[i + 1][0][j];
    }
    double hash = 0;
    for (int j = 0; j < rows; j++)
        for (int i = 0; i < most; i++) hash += (a[j][i] + across[i][0][j] + 3 * across[i][2][j]) * (1 + (i + j) % 5);
    printf("%.17g\n", hash);
}
