// Rows of every length that picks another size of team, with a scratch row that a team shares.
#include <stdio.h>
#include <stdlib.h>

static long smoothed(int rows, int length)
{
    int *in = malloc(sizeof *in * rows * length), *out = malloc(sizeof *out * rows), work[3000];
    for (int at = 0; at < rows * length; at++) in[at] = at * 7 % 31;
#pragma acc parallel loop gang private(work) copyin(in[0:rows * length]) copyout(out[0:rows])
    for (int row = 0; row < rows; row++) { // PARALLEL
        int top = 0, total = row;
#pragma acc loop vector reduction(max : top)
        for (int at = 0; at < length; at++) { // PARALLEL
            work[at] = in[row * length + at] + at % 5;
            top = work[at] > top ? work[at] : top;
        }
#pragma acc loop vector reduction(+ : total)
        for (int at = 0; at < length; at++) total += (top - work[length - 1 - at]) * (at % 3); // PARALLEL
        out[row] = total;
    }
    long sum = 0;
    for (int row = 0; row < rows; row++) sum += (row + 1L) * out[row];
    free(in), free(out);
    return sum;
}

int main(void)
{
    printf("%ld %ld %ld %ld\n", smoothed(70, 0), smoothed(70, 5), smoothed(33, 100), smoothed(3, 2500));
}
