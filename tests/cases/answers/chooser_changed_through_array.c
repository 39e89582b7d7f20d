// The region changes, through a pointer, the subscript that chooses its row.
#include <stdio.h>
#include <stdlib.h>

int k;
struct { double *row; } rows[3];

static void fill(int *counts) {
#pragma acc kernels
    for (int i = 0; i < 2; i++) {
        rows[k].row[i] = i + 1;
        counts[0]++;
    }
}

int main(void) {
    int other = 0;
    for (int at = 0; at < 3; at++) rows[at].row = calloc(2, sizeof(double));
    fill(&k);
    fill(&other);
    for (int at = 0; at < 3; at++) printf("%g %g\n", rows[at].row[0], rows[at].row[1]);
}
