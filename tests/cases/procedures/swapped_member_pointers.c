// `update device` follows member pointers that the host has swapped, and a region attaches what its own clauses name.
#include <stdio.h>
#include <stdlib.h>
typedef struct {
    int n;
    float *x, *y;
} vec;
static float dot(const vec *v) {
    float s = 0;
    for (const float *p = v->x, *q = v->y; p != v->x + v->n;) s += *p++ * *q++;
    return s;
}
int main(void) {
    vec a = {8, malloc(32), malloc(32)}, c = {4, malloc(32), malloc(32)};
    for (int i = 0; i < 8; i++) a.x[i] = i, a.y[i] = 2, c.x[i] = 1, c.y[i] = 3;
    float r[6];
#pragma acc parallel loop copyin(a, c, a.x[0 : 8], c.x[0 : 8], a.y[0 : 8]) copy(c.y[0 : 8]) copyout(r)
    for (int i = 0; i < 6; i++) {
        const vec *v = i % 2 ? &a : &c;
        r[i] = dot(v);
    }
    printf("%g %g\n", r[0], r[1]);
#pragma acc data copy(a, a.x[0 : 8], a.y[0 : 8])
    for (int step = 0; step < 3; step++) {
#pragma acc parallel loop async(1)
        for (int i = 0; i < 8; i++) {
            float *to = i < 4 ? a.y : a.x;
            to[i] += 1;
        }
#pragma acc wait
        float *t = a.x;
        a.x = a.y;
        a.y = t;
#pragma acc update device(a)
    }
    printf("%g %g %g %g\n", a.x[0], a.x[7], a.y[0], a.y[7]);
    int rows = 40;
    int **t = malloc(rows * sizeof *t);
    for (int i = 0; i < rows; i++) t[i] = calloc(4, sizeof(int));
#pragma acc data copy(t[0 : rows][0 : 4])
#pragma acc parallel loop
    for (int i = 0; i < rows; i++) {
        int **w = t + i;
        for (int *p = *w; p < *w + 4; p++) *p = i;
    }
    printf("%d\n", t[rows - 1][3]);
}
