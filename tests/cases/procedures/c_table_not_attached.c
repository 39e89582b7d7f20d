// refused: mem:managed
#include <stdlib.h>

struct cell { int value; };

int main(void) {
    struct cell *table[4];
    for (int i = 0; i < 4; i++) table[i] = malloc(sizeof **table);
#pragma acc parallel loop
    for (int i = 0; i < 4; i++) table[i]->value = i;
    return table[0]->value;
}
