// More tiles than make a group, and totals of several sizes in one scan.
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int n = 800003, top = 3, *at = malloc(n * sizeof *at), *peak = malloc(n * sizeof *peak), offset = 11;
    long *sums = malloc(n * sizeof *sums), total = -4, check = 0;
#pragma acc kernels
    {
        for (int i = 0; i < n; i++) { // PARALLEL
            at[i] = offset;
            offset += i % 7;
        }
    }
#pragma acc kernels
    for (int i = 0; i < n / 2; i++) { // PARALLEL
        total += at[i];
        top = at[i] % (i + 1) > top ? at[i] % (i + 1) : top;
        sums[i] = total;
        peak[i] = top;
    }
    for (int i = 0; i < n / 2; i++) check = (check * 31 + sums[i] + peak[i] + at[2 * i + 1]) % 1000000007;
    printf("%d %ld %d %ld\n", offset, total, top, check);
}
