/* refused: the length of each level, as in `copy(table[0:n][0:m])` */
#include <stdlib.h>

struct ragged {
    double **rows;
    int *lengths;
};

int main(void) {
    struct ragged d = {calloc(5, sizeof *d.rows), calloc(5, sizeof *d.lengths)};
#pragma acc kernels
    for (int i = 0; i < 5; i++)
        for (int k = 0; k < d.lengths[i]; k++) d.rows[i][k] = 1;
}
