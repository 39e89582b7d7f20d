// A recursive function adds to a scalar of the host's, with a reduction clause and without.
#include <assert.h>
#include <stdio.h>

static void accumulate(int n, long *sum) {
    assert(n >= 0);
    if (n == 0) return;
    *sum += n;
    accumulate(n - 1, sum);
}

int main(void) {
    long stated = 0, unstated = 0;
#pragma acc parallel loop reduction(+ : stated)
    for (int i = 0; i < 100; i++) accumulate(i % 9, &stated); // PARALLEL
#pragma acc parallel loop
    for (int i = 0; i < 100; i++) accumulate(i % 5, &unstated);
    printf("%ld %ld\n", stated, unstated);
}
