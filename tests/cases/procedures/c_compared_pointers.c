// A pointer that a region only compares may be null, or lead to what the device does not have.
#include <stdio.h>

enum { N = 8 };
struct cell { int value; struct cell *next; };

static int sum_before(const struct cell *cells, const struct cell *stop) {
    int sum = 0;
#pragma acc parallel loop present(cells[0:N]) reduction(+ : sum)
    for (int i = 0; i < N; i++) // PARALLEL
        for (const struct cell *at = cells[i].next; at && at != stop; at = at->next) sum += at->value;
    return sum;
}

int main(void) {
    struct cell cells[N], elsewhere;
    for (int i = 0; i < N; i++) cells[i] = (struct cell){i * i, i + 1 < N ? &cells[i + 1] : NULL};
#pragma acc enter data copyin(cells)
    for (int i = 0; i + 1 < N; i++) {
#pragma acc enter data attach(cells[i].next)
    }
    printf("%d %d %d\n", sum_before(cells, NULL), sum_before(cells, &elsewhere), sum_before(cells, &cells[5]));
#pragma acc exit data delete(cells)
}
