// A region writes one member as a scalar, and other members of the same structs as arrays.
#include <stdio.h>

struct item { int next, x; };

static void mark(struct item *all, struct item *one) {
#pragma acc kernels
    {
        for (int i = 0; i < 8; i++) all[i].next = i; // PARALLEL
        one->x = 5;
    }
#pragma acc kernels
    {
        for (int i = 0; i < 8; i++) all[i].next += 1; // PARALLEL
        all[0].x = 7;
    }
}

int main(void) {
    struct item items[8] = {{0}};
    mark(items, &items[3]);
    printf("%d %d %d\n", items[3].x, items[0].x, items[7].next);
}
