/* An array of structs moves as one array, and the members that a region leaves alone keep their values. */
#include <stdio.h>

enum { N = 200 };
typedef struct {
    double x, force;
    int id;
    float m[3];
    int *tag;
} Body;
static Body bodies[N], copies[N];
static int tags[N];

static void report(void) {
    double sum = 0;
    for (int i = 0; i < N; i++) {
        const Body *both[] = {&bodies[i], &copies[i]};
        for (int k = 0; k < 2; k++)
            sum += (i + k) * (both[k]->x + 2 * both[k]->force + both[k]->id + both[k]->m[i % 3] + *both[k]->tag);
    }
    printf("%.1f\n", sum);
}

static void shift(int n, Body *to, const Body *from) {
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        to[i].x = from[i].x + from[i].m[1];
        to[i].id += from[i].id % 7;
    }
}

static void attract(int n, Body *to, const Body *from) {
#pragma acc kernels
    for (int i = 0; i < n; i++) to[i].force += from[n - 1 - i].x; // PARALLEL
}

int main(void) {
    for (int i = 0; i < N; i++) {
        tags[i] = i % 5;
        bodies[i] = (Body){i, 1, 3 * i, {1, 2, i}, &tags[i]};
        copies[i] = (Body){-i, 2, i, {i, 0, 4}, &tags[N - 1 - i]};
    }
    shift(N, copies, bodies);
    shift(N - 1, bodies + 1, bodies);
    attract(N, bodies, bodies);
    report();

#pragma acc data copyout(copies) copyin(bodies)
#pragma acc kernels
    for (int i = 0; i < N; i += 2) copies[i].m[2] = bodies[i].x + bodies[i].id, copies[i].id = i; // PARALLEL
    report();

#pragma acc kernels
    for (int i = 0; i < N; i++) // PARALLEL
        if (bodies[i].id % 3 == 0) bodies[i].m[i % 3] += bodies[i].force;
    report();
}
