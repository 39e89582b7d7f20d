// Arrays of one thread: small ones whose loops unroll, large ones that a recursive function gets, and ones whose size
// comes from data.
#include <stdio.h>

#define ROWS 300
#define ORDER 8

static int depth[ROWS];
static double input[ORDER * ORDER][ROWS], result[ROWS];

static void report(const char *name)
{
    double sum = 0;
    for (int row = 0; row < ROWS; row++) sum += result[row] * (row % 7 + 1);
    printf("%s %.17g\n", name, sum);
}

#pragma acc routine seq
static void sort(double *values, double *spare, int count)
{
    if (count < 2) return;
    int half = count / 2, left = 0, right = half;
    sort(values, spare, half);
    sort(values + half, spare + half, count - half);
    for (int at = 0; at < count; at++)
        spare[at] = right == count || (left < half && values[left] <= values[right]) ? values[left++] : values[right++];
    for (int at = 0; at < count; at++) values[at] = spare[at];
}

#pragma acc routine seq
static double diagonal(int n, double plane[][30], int from)
{
    return from == n ? 0 : plane[from][from] * from + diagonal(n, plane, from + 1);
}

static void passed_on(int count)
{
#pragma acc parallel loop copyin(input) copyout(result)
    for (int row = 0; row < ROWS; row++) { // PARALLEL
        double values[count], spare[count], plane[20][30], last = 0;
        for (int at = 0; at < count; at++) values[at] = last = input[at % (ORDER * ORDER)][row] - last / 2;
        sort(values, spare, count);
        for (int at = 0; at < 20; at++) plane[at][at] = last += values[at % count];
        result[row] = values[count / 2] + diagonal(20, plane, 0);
    }
    report("passed on");
}

static void solve(void)
{
#pragma acc parallel loop copyin(input) copyout(result)
    for (int row = 0; row < ROWS; row++) { // PARALLEL
        double a[ORDER][ORDER];
#pragma acc loop seq
        for (int at = 0; at < ORDER * ORDER; at++) a[at / ORDER][at % ORDER] = input[at][row] + (at % 9 ? 0 : 50);
        for (int k = 0; k < ORDER; k++)
#pragma acc loop seq
            for (int i = k + 1; i < ORDER; i++)
#pragma acc loop seq
                for (int j = k + 1; j < ORDER; j++) a[i][j] -= a[i][k] / a[k][k] * a[k][j];
        result[row] = a[ORDER - 1][ORDER - 1];
    }
    report("solve");
}

static void from_data(void)
{
#pragma acc parallel loop copyin(input, depth) copyout(result)
    for (int row = 0; row < ROWS; row++) { // PARALLEL
        int count = depth[row];
        double column[count];
        column[0] = 1;
        for (int at = 1; at < count; at++) column[at] = column[at - 1] / 2 + input[at % ORDER][row];
        result[row] = column[count - 1] + column[count / 2];
    }
    report("from data");
}

// The last block of columns is shorter than the others.
static void in_blocks(int width, int levels)
{
#pragma acc parallel loop gang copyin(input) copyout(result)
    for (int start = 0; start < ROWS; start += width) { // PARALLEL
        int end = start + width < ROWS ? start + width : ROWS;
        double sums[levels];
#pragma acc loop vector private(sums)
        for (int row = start; row < end; row++) { // PARALLEL
            sums[0] = row;
            for (int at = 1; at < levels; at++) sums[at] = sums[at - 1] / 2 + input[at][row];
            result[row] = sums[levels - 1] + sums[levels / 2];
        }
    }
    report("in blocks");
}

int main(void)
{
    for (int row = 0; row < ROWS; row++) {
        depth[row] = 1 + row * 37 % 600;
        for (int at = 0; at < ORDER * ORDER; at++) input[at][row] = (row * 7 + at * 11) % 13;
    }
    passed_on(1);
    passed_on(45);
    solve();
    from_data();
    in_blocks(1, 3);
    in_blocks(70, 9);
    in_blocks(1000, 64);
}
