// Assertions that hold, memcpy and memset, and pointers that walk along a row.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int total(const int *at, int count)
{
    const int *const end = at + count;
    int sum = 0;
    while (at < end) sum += *at++;
    return sum;
}

int main(void)
{
    static int table[200][5], sums[200];
    const int steps[5] = {1, 2, 3, 4, 5};
#pragma acc kernels
    for (int i = 0; i < 200; i++) {  // PARALLEL
        int own[5];
        assert(i < 200);
        if (steps[0] < 0) exit(1);
        memset(own, 0, sizeof own);
        memcpy(own + 1, steps, (i % 5) * sizeof(int));
        memcpy(table[i], own, sizeof own);
        sums[i] = total(table[i], 5);
    }
    printf("%d %d %d\n", sums[4], sums[197], table[9][4]);
}
