// Members whose size does not divide that of the structure around them.
#include <complex.h>
#include <stdio.h>

typedef struct { double x, y, z; } vec;
typedef struct node { vec at; double complex charge; struct node *next; double mass; } node;
typedef struct shape { int sides; double (*area)(const struct shape *); } shape;
typedef struct { shape base; double radius; } circle;
typedef struct { shape base; double width, height, unused; } box;

static double of_circle(const shape *s) { return 3 * ((const circle *)s)->radius; }
static double of_box(const shape *s) { return ((const box *)s)->width * ((const box *)s)->height; }
static double length(const vec *v) { return v->x + 2 * v->y + 3 * v->z; }

int main(void) {
    enum { N = 12 };
    static node nodes[N];
    double along[N], areas[N];
#pragma acc data copy(nodes)
    {
#pragma acc parallel loop
        for (int i = 0; i < N; i++) // PARALLEL
            nodes[i] = (node){{i, 1, -i}, i * I + 1, i + 2 < N ? &nodes[i + 2] : NULL, i};
#pragma acc parallel loop
        for (int i = 0; i < N; i++) { // PARALLEL
            along[i] = 0;
            for (const node *p = &nodes[i]; p; p = p->next)
                along[i] += length(p->next ? &p->next->at : &p->at) + p->at.y * cimag(p[0].charge);
        }
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        circle round[2] = {{{0, of_circle}, i}, {{0, of_circle}, 1}};
        box square = {{4, of_box}, i, 2};
        const shape *s = i % 3 ? &round[i % 2].base : &square.base;
        areas[i] = s->area(s) + s->sides;
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) nodes[i].charge = along[i] * I; // PARALLEL
    for (int i = 0; i < N; i++) printf("%g %g %g\n", along[i], areas[i], cimag(nodes[i].charge));
}
