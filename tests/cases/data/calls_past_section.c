// No check reaches into a recursive function or behind an address, so the region takes the whole array, or runs on the host.
// launches: 5
#include <stdio.h>
#include <stdlib.h>

static double chase(const double *value, const int *next, int at, int steps) {
    return steps ? value[at] + chase(value, next, next[at], steps - 1) : 0;
}

static void mark(int *seen, const int *next, int at, int steps) {
    if (steps) seen[at]++, mark(seen, next, next[at], steps - 1);
}

int main(int count, char **words) {
    int n = 60 * count, next[60], *seen = calloc(n, sizeof *seen);
    double *allocated = malloc(n * sizeof *allocated), declared[60], sized_by_run[n], sum = 0;
    double *unseen = sized_by_run + (words == 0);
    for (int i = 0; i < n; i++) next[i] = (7 * i + 1) % n, allocated[i] = i, declared[i] = 2 * i, unseen[i] = 3 * i;
#pragma acc parallel loop copyin(allocated[0:n / 2]) reduction(+:sum)
    for (int i = 0; i < n; i++) sum += chase(allocated, next, i, 3);  // PARALLEL
#pragma acc parallel loop copyin(declared[0:20]) reduction(+:sum)
    for (int i = 0; i < n; i++) sum += chase(declared, next, i, 3);  // PARALLEL
#pragma acc parallel loop copyin(unseen[0:20]) reduction(+:sum)
    for (int i = 0; i < n; i++) sum += chase(unseen, next, i, 3);
#pragma acc data copy(seen[5:20]) copyin(next[0:30])
#pragma acc serial
    mark(seen, next, 2, 50);
#pragma acc data copy(seen[0:n])
#pragma acc serial
    mark(seen, next, 3, 50);
    double other[60] = {0};
#pragma acc data copy(declared[0:30])
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {  // PARALLEL
        double *chosen = i % 3 ? &declared[i] : &other[i];
        *chosen += i;
    }
    for (int i = 0; i < n; i++) sum += declared[i] * i + other[i];
    for (int i = 0; i < n; i++) sum += seen[i] * i;
    printf("%.0f\n", sum);
}
