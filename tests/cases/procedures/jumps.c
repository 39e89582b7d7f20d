// Each way out of a loop or a function, in kernels of each form and in procedures.
#include <stdio.h>

enum { N = 3000, W = 6 };

static int search(const int (*rows)[W], int count, int wanted, int depth) {
    int seen = 0;
    if (depth) return search(rows, count, wanted + 1, depth - 1);
    for (int r = 0; r < count; r++) {
        for (int k = 0; k < W; k++) {
            if (rows[r][k] == wanted) return seen;
            if (rows[r][k] > 20) goto next_row;
            if (rows[r][k] == 3) goto enough;
            seen++;
        }
        seen += 100;
    next_row:;
    }
    seen = -seen;
enough:
    return seen * 2;
}

int main(void) {
    static int rows[N][W], out[N], kinds[N];
    for (int i = 0; i < N; i++)
        for (int k = 0; k < W; k++) rows[i][k] = (i * 7 + k * k * 3) % 23;
    long total = 0;
#pragma acc parallel loop
    for (int i = 0; i < N - 2; i++) { // PARALLEL
        out[i] = search(rows + i, 3, i % 19, i % 2);
        for (int k = 0; k < W; k++)
            if (rows[i][k] == 5) goto done;
        out[i] += 1000;
    done:;
    }
#pragma acc parallel loop reduction(+:total)
    for (int i = 0; i < N; i++) { // PARALLEL
        if (i % 2) {
            if (out[i] > 900) continue;
            total += 7;
        }
        switch (rows[i][0]) {
        case 0: kinds[i] = 1;
        case 1: kinds[i] += 2; if (i % 3) break; kinds[i] *= 5;
        case 2: continue;
        default: kinds[i] = 9;
        }
        total += out[i];
    }
    long check = total;
    for (int i = 0; i < N; i++) check = (check * 3 + out[i] + kinds[i]) % 1000003;
    printf("%ld\n", check);
}
