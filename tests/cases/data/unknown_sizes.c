// No clause gives these pointers a length. The allocation does, or the declaration, or else the host runs the region.
// warns: the size of `x` is unknown
// launches: 4
#include <stdio.h>
#include <stdlib.h>

struct mesh { int *to; struct { float weight; int hits; } *nodes; };

static void gather(int n, const int *from, const double *x, double *y) {
#pragma acc kernels
    for (int i = 0; i < n; i++) y[i] += x[from[i]];  // PARALLEL
}

static void scatter(int n, const int *to, int *counts) {
#pragma acc kernels
    for (int i = 0; i < n; i++) counts[to[i] - 10] += i;  // PARALLEL
}

int main(int count, char **words) {
    int n = 100 * count;
    double declared[100], sized_by_run[n], *allocated = malloc(n * sizeof *allocated), y[100] = {0};
    int *counts = calloc(n, sizeof *counts);
    struct mesh mesh = {malloc(n * sizeof *mesh.to), calloc(n, sizeof *mesh.nodes)};
    for (int i = 0; i < n; i++) mesh.to[i] = i * i % n, declared[i] = i, allocated[i] = 2 * i, sized_by_run[i] = 5 * i;
    gather(n, mesh.to, declared, y);
    gather(n, mesh.to, allocated, y);
    scatter(n, mesh.to, counts + 10);
#pragma acc kernels
    for (int i = 0; i < n; i++) mesh.nodes[mesh.to[i]].hits++;  // PARALLEL
    double *unseen = sized_by_run + (words == 0);
#pragma acc kernels
    for (int i = 0; i < n; i++) y[i] += unseen[mesh.to[i]];
    double total = 0;
    for (int i = 0; i < n; i++) total += (i + 1) * (y[i] + counts[i] + mesh.nodes[i].hits);
    printf("%.0f\n", total);
}
