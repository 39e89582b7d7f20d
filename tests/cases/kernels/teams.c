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

// Rows of a sparse matrix, and of a triangle.
static long ragged(int rows)
{
    int first[rows + 1], values[5 * rows], factor[rows], out[rows];
    first[0] = 0;
    for (int row = 0; row < rows; row++) first[row + 1] = first[row] + row % 6, factor[row] = row % 7;
    for (int at = 0; at < 5 * rows; at++) values[at] = at % 13;
    long pairs = 0;
#pragma acc kernels
    {
        for (int row = 0; row < rows; row++) { // PARALLEL
            int total = 0;
            for (int at = first[row]; at < first[row + 1]; at++) total += values[at] * factor[row]; // PARALLEL
            out[row] = total;
        }
        for (int row = 0; row < rows; row++) // PARALLEL
            for (int other = row + 1; other < rows; other++) pairs += out[row] * out[other]; // PARALLEL
    }
    return pairs;
}

// Each point's nearest other, in few dimensions or many.
static long neighbours(int dimensions)
{
    int place[40][dimensions], nearest[40];
    for (int at = 0; at < 40 * dimensions; at++) place[at / dimensions][at % dimensions] = at * at % 29;
#pragma acc kernels
    for (int point = 0; point < 40; point++) { // PARALLEL
        int least = 1 << 30;
        for (int other = 0; other < 40; other++) {
            int distance = 0;
            for (int axis = 0; axis < dimensions; axis++) distance += abs(place[point][axis] - place[other][axis]); // PARALLEL
            if (other != point && distance < least) least = distance, nearest[point] = other;
        }
    }
    long sum = 0;
    for (int point = 0; point < 40; point++) sum += (point + 1) * nearest[point];
    return sum;
}

int main(void)
{
    printf("%ld %ld\n", neighbours(3), neighbours(50));
    printf("%ld %ld\n", ragged(7), ragged(1100));
    for (int length = 1; length < 40; length += length) printf("%ld\n", smoothed(1030, length));
    printf("%ld %ld %ld %ld\n", smoothed(70, 0), smoothed(70, 5), smoothed(33, 100), smoothed(3, 2500));
}
