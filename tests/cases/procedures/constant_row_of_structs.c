// A clause names all rows of a table of structs, and the region uses one that a constant picks.
#include <stdio.h>
#include <stdlib.h>

struct item { int count; double weight; };

int main(void) {
    struct item **rows = malloc(4 * sizeof *rows);
    for (int r = 0; r < 4; r++) rows[r] = calloc(40, sizeof **rows);
#pragma acc parallel loop copy(rows[0:4][0:40])
    for (int i = 0; i < 40; i++) rows[0][i].count = i; // PARALLEL
    printf("%d %d\n", rows[0][39].count, rows[1][39].count);
}
