// The scalar that chooses a row changes under another name.
#include <stdio.h>
#include <stdlib.h>

struct cursor {
    int row;
};

int main(void) {
    struct cursor at = {0}, *same = &at;
    double **rows = malloc(3 * sizeof *rows);
    for (int row = 0; row < 3; row++) rows[row] = calloc(8, sizeof **rows);
#pragma acc kernels copy(rows[0 : 3][0 : 8])
    for (int i = 0; i < 8; i++) {
        rows[at.row][i] = i + 1;
        same->row = (same->row + 1) % 3;
    }
    for (int row = 0; row < 3; row++) printf("%g %g %g\n", rows[row][0], rows[row][1], rows[row][2]);
}
