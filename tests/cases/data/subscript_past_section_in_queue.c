// stops: more of 'x'
#include <stdlib.h>

int main(void) {
    int *from = calloc(8, sizeof *from), *x = calloc(8, sizeof *x);
    from[3] = 7;
#pragma acc data copyin(from[0:8]) copy(x[0:4])
    {
#pragma acc parallel loop async
        for (int i = 0; i < 8; i++) x[from[i]] += i;
#pragma acc wait
    }
    return 0;
}
