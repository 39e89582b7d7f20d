/* flags: --verify */
/* warns: what it reaches through pointers cannot be compared */
#include <stdio.h>

static int a[50], b[50];

int main(void) {
#pragma acc kernels
    {
        int *table[2] = {a, b};
#pragma acc loop independent
        for (int i = 0; i < 100; i++) table[i % 2][i / 2] += i; // PARALLEL
    }
    printf("%d %d\n", a[49], b[7]);
}
