// Pointers in device data lead to device data once they are attached, and to the host's again afterwards.
#include <stdio.h>
#include <stdlib.h>

enum { N = 6, W = 9 };
typedef struct { int re, im; } pair;
typedef struct { int count; pair *pairs; } bundle;

int main(void) {
    static pair store[N][W];
    bundle bundles[N];
    pair **table = malloc(N * sizeof *table);
    for (int i = 0; i < N; i++) {
        bundles[i] = (bundle){W - i, store[N - 1 - i]};
        table[i] = malloc(W * sizeof **table);
        for (int k = 0; k < W; k++) table[i][k] = store[i][k] = (pair){i + k, i * k};
    }
#pragma acc enter data copyin(store)
#pragma acc enter data copyin(bundles)
    for (int i = 0; i < N; i++) {
#pragma acc enter data attach(bundles[i].pairs)
    }
#pragma acc parallel loop present(bundles)
    for (int i = 0; i < N; i++) // PARALLEL
        for (int k = 0; k < bundles[i].count; k++) bundles[i].pairs[k].im += bundles[i].pairs[k].re;
    for (int i = 0; i < N; i++) {
#pragma acc exit data detach(bundles[i].pairs)
    }
#pragma acc exit data copyout(bundles, store)

    long sum = 0;
#pragma acc parallel loop collapse(2) copy(table[0:N][0:W], sum) reduction(+ : sum)
    for (int i = 0; i < N; i++) // PARALLEL
        for (int k = 0; k < W; k++) sum += table[i][k].re += table[i][k].im;
    printf("%ld %d %d %d\n", sum, bundles[1].pairs[2].im, store[0][8].im, table[4][5].re);
}
