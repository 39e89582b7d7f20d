// Updates that look as if they collide, under a test that turns out never to hold.
#include <stdio.h>

static void update(int n, int width, const unsigned *key, double *top, double table[][width], int *counts) {
#pragma acc kernels copy(top[0:4], table[0:4], counts[0:4])
    {
        for (int i = 0; i < n; i++)
            if (key[i] < 0)
                if (i > top[key[i] % 4]) top[key[i] % 4] = i;
        for (int i = 1; i < n; i++) {
            if (key[i] < 0) table[key[i] % 4][1] += i;
            counts[key[i] % 4]++;
        }
    }
}

int main(void) {
    static unsigned key[5000];
    double top[4] = {-1, 0, 1, 2}, table[4][3] = {{1, 2}, {3, 4}};
    int counts[4] = {0};
    for (int i = 0; i < 5000; i++) key[i] = i * i / 7;
    for (int n = 5; n <= 5000; n *= 1000) update(n, 3, key, top, table, counts);
    for (int k = 0; k < 4; k++) printf("%g %g %d\n", top[k], table[k][1], counts[k]);
}
