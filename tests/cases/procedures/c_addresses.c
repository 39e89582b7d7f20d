// Pointers that no one array can stand for.
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, W = 5 };
typedef struct { int key; long load[2]; } item;
struct chain { long value; const struct chain *up; };

static long *larger(long *a, long *b) { return *a > *b ? a : b; }
static item *find(item *items, int key) {
    for (item *at = items; at < items + N; at++)
        if (at->key == key) return at;
    return NULL;
}
static long depth_sum(const struct chain *up, int more) {
    struct chain here = {more, up};
    if (more > 0) return depth_sum(&here, more - 1);
    long sum = 0;
    for (const struct chain *at = &here; at != NULL; at = at->up) sum = sum * 3 + at->value;
    return sum;
}

static void relax(long *now, long *next, int steps) {
    long *held;
#pragma acc parallel copy(now[0:N], next[0:N])
    for (int step = 0; step < steps; step++) {
#pragma acc loop
        for (int i = 1; i < N - 1; i++) next[i] = (now[i - 1] + now[i + 1] + step) % 97; // PARALLEL
        held = now, now = next, next = held;
    }
}

int main(void) {
    static long a[N], b[N], grid[N][W], out[N];
    static item items[N];
    for (int i = 0; i < N; i++) {
        a[i] = i * 7 % 13, b[i] = i * 5 % 11, items[i] = (item){3 * i, {i, -i}};
        for (int k = 0; k < W; k++) grid[i][k] = i + k * k;
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        const long *sides[3] = {a, b, grid[i]};
        long x = i, y = 9, *either = i % 2 ? &x : &y;
        *either += 100;
        *larger(&x, &y) *= 2;
        item *found = find(items, i);
        out[i] = sides[i % 3][i % W] + x - y + (found ? found->load[1] + (found - items) : 7) + depth_sum(NULL, i % 4);
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        long *target = a, (*rows)[W] = (long (*)[W])&grid[0][0];
        if (i % 3 == 0) target = b;
        target[i] += rows[i][2] + (target == a);
    }
    long *p = a, *q = a + 3, *slot = NULL;
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        slot = &out[i];
        *slot += (p + i == q) + (q - p);
    }
    relax(a, b, 5);
    long check = 0;
    for (int i = 0; i < N; i++) check = (check * 31 + out[i] + a[i] * 3 + b[i]) % 1000003;
    printf("%ld\n", check);
}
