/* One test at the launch covers all the pointers, and finds any two of them that overlap. */
#include <stdio.h>

enum { N = 64 };
static int pool[8][N + 1];

static void step(int *a, int *b, int *c, int *d, const int *e, const int *f) {
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        a[i] += e[i];
        b[i] += f[i] + 1;
        c[i] = (c[i] * 3 + e[i]) % 1009;
        d[i] = (d[i] * 5 + f[i]) % 1013;
    }
}

int main(void) {
    for (int row = 0; row < 8; row++)
        for (int i = 0; i <= N; i++) pool[row][i] = row * 7 + i;
    step(pool[0], pool[1], pool[2], pool[3], pool[4], pool[5]);
    step(pool[0], pool[1], pool[2], pool[3], pool[4], pool[4]);
    step(pool[0], pool[1], pool[2], pool[0] + 1, pool[4], pool[5]);
    step(pool[0], pool[1] + 1, pool[2], pool[3], pool[4], pool[1]);
    long sum = 0;
    for (int row = 0; row < 8; row++)
        for (int i = 0; i <= N; i++) sum = (sum * 31 + pool[row][i]) % 1000003;
    printf("%ld\n", sum);
}
