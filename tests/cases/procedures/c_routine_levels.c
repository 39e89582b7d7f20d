// Routines at each level, a switch that falls through, and globals that the directive cannot name.
#include <stdio.h>

enum { N = 12, W = 40 };
struct settings { int step; long offsets[2]; };
static struct settings settings = {3, {10, 20}};
static long late(int i);

#pragma acc routine vector
static long row_sum(const long *row, int n) {
    long sum = 0;
#pragma acc loop vector reduction(+ : sum)
    for (int k = 0; k < n; k++) sum += row[k];
    return sum;
}
#pragma acc routine worker
static void scale(long *row, int n) {
#pragma acc loop worker
    for (int k = 0; k < n; k++) row[k] *= settings.step;
}
#pragma acc routine gang
static void fill(int n, int m, long a[n][m]) {
#pragma acc loop gang vector collapse(2)
    for (int i = 0; i < n; i++) // PARALLEL
        for (int k = 0; k < m; k++) a[i][k] = i * k % 7;
}
#pragma acc routine seq
static long graded(int grade) {
    long points = 0;
    switch (grade) {
    case 0: points += 1, grade = 4;
    case 1:
    case 7: points += 10;
    default: points += 100;
    case 2: points += 1000; break;
    case 3: points = 5;
    case 4: points += settings.offsets[grade % 2];
    }
    return points;
}

int main(void) {
    static long a[N][W], out[N];
    int settings = 2;
#pragma acc parallel num_gangs(4)
    fill(N, W, a);
#pragma acc parallel loop gang vector_length(32)
    for (int i = 0; i < N; i++) { // PARALLEL
        scale(a[i], W);
        out[i] = row_sum(a[i], W) * settings + graded(i) + late(i);
    }
    for (int i = 0; i < N; i++) printf("%ld ", out[i]);
    printf("\n");
}

static long shifts[N] = {1, 2, 3};
static long late(int i) { return shifts[i]; }
