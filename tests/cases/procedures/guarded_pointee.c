// The serial loop stops following pointers at the first entry that fails, before it meets the null ones.
// flags: -acc -gpu=mem:managed
#include <stdio.h>
#include <stdlib.h>

struct entry { int weight; struct entry *next; };

int main(void) {
    int n = 500, ok = 1;
    struct entry **table = calloc(n, sizeof *table);
    for (int i = 0; i < 100; i++) {
        table[i] = malloc(sizeof **table);
        *table[i] = (struct entry){90 - i, table[i / 2]};
    }
#pragma acc kernels
    for (int i = 0; i < n; i++) ok = ok && table[i]->weight + table[i]->next->next->weight > 80;
    printf("%d\n", ok);
}
