// Nothing tells how far `next` points, and managed memory needs no telling.
// flags: -gpu=managed
#include <stdio.h>
#include <stdlib.h>

static void gather(int n, int *out, const int *values, const int *next)
{
#pragma acc parallel loop
    for (int i = 0; i < n; i++) out[i] = values[next[i]]; // PARALLEL
}

int main(void)
{
    int *values = malloc(10 * sizeof(int)), *next = calloc(90, sizeof(int)), *out = malloc(90 * sizeof(int));
    values[3] = 7;
    values = realloc(values, 90 * sizeof(int));
    for (int i = 0; i < 90; i++) next[i] = i * 7 % 90, values[i] = i == 3 ? values[3] : 2 * i;
    gather(90, out, values, next);
    printf("%d %d\n", out[39], out[89]);
    free(values), free(next), free(out);
}
