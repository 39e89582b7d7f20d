// A copy of an array is not sized by the bound that a parameter states, since the array may be longer.
#include <stdio.h>

static void narrow_index(int n, const long *restrict from, long to[2])
{
#pragma acc kernels
    for (signed char i = 0; i != n; i++) {
        to[i + 1] = from[i];
        if (to[i + 1] >= 5) to[i + 1] = 5;
    }
}

static void scratch_in_parts(int n, int m, const long *restrict from, long *restrict to, long work[2])
{
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < m; k++)
            if (from[k] > i % 4) work[k] = i + k;
        to[i] = 0;
        for (int k = 0; k < m; k++)
            if (from[k] - 1 >= i % 4) to[i] += work[k];
    }
}

int main(void)
{
    long from[74], to[74] = {0}, work[74] = {0}, sum = 0;
    for (int i = 0; i < 74; i++) from[i] = i * 7 % 11;
    narrow_index(70, from, to);
    for (int i = 0; i < 74; i++) sum += to[i] * i;
    printf("%ld\n", sum);
    scratch_in_parts(70, 40, from, to, work);
    for (int i = 0; i < 74; i++) sum += to[i] * i;
    printf("%ld\n", sum);
}
