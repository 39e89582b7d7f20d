// Structures as elements, locals, arguments and results; pointers into arrays; complex numbers.
#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 157
typedef struct { double x, y; } vec;
typedef struct particle { char kind; vec at; float charge[3]; } particle;
struct level { int length; double *values; };

static vec add(vec a, vec b) { return (vec){a.x + b.x, .y = a.y + b.y}; }
static void scale(vec *v, double by) { v->x *= by; (*v).y *= by; }
static double total(const double *from, int count)
{
    static const double weights[] = {1, 2, 4};
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += weights[k % 3] * *from++;
    return sum;
}

int main(void)
{
    static particle cloud[N];
    static double grid[N][6], sums[N];
    static double complex wave[N];
    struct level levels[2] = {{0, NULL}, {N, calloc(N, sizeof(double))}};
    vec wind = {0.5, -2};
    const double *absent = NULL;
    int fine = 1;
    double least = DBL_MAX;
    for (int i = 0; i < N; i++) {
        cloud[i] = (particle){i % 3, {i, 2 * i}, {1, i % 5, 3}};
        for (int k = 0; k < 6; k++)
            grid[i][k] = (i * k) % 11;
    }
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        particle *p = &cloud[i];
        vec moved = add(p->at, wind);
        double padded[20] = {1, 2};
        scale(&moved, p->charge[p->kind]);
        p->at = moved;
        sums[i] = total(grid[i] + 1, 5) + padded[i % 20] + sizeof(particle);
        if (absent)
            sums[i] += absent[i];
        levels[fine].values[i] = moved.y;
        wave[i] = conj((i + 2.0 * I) * (1 - I));
        least = fmin(least, moved.y);
    }
    double check = least;
    for (int i = 0; i < N; i++)
        check += (i + 1) * (cloud[i].at.x + 3 * cloud[i].at.y + cloud[i].kind + sums[i] + levels[1].values[i] + creal(wave[i]) - cimag(wave[i]));
    printf("%.2f\n", check);
}
