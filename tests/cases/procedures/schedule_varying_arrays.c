/* A local array whose size changes from one iteration to the next does not keep its loop on the host. */
#include <stdio.h>

enum { N = 200 };
static int length[N];
static long out[N];

static long checksum(void) {
    long sum = 0;
    for (int i = 0; i < N; i++) sum = (sum * 31 + out[i]) % 1000003;
    return sum;
}

static void run(int n, int few) {
    /* The launcher can bound this size. */
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        int work[i + 1][3];
        work[0][0] = work[0][1] = work[0][2] = i;
        for (int k = 1; k <= i; k++)
            for (int c = 0; c < 3; c++) work[k][c] = (work[k - 1][(c + 1) % 3] * 7 + k) % 1009;
        out[i] = work[i][0] + work[i / 2][2];
    }
    printf("%ld\n", checksum());

    /* Only the thread knows this one. */
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        long work[length[i]];
        for (int k = 0; k < length[i]; k++) work[k] = k * i;
        out[i] = 0;
        for (int k = 0; k < length[i]; k++) out[i] += work[k] * work[length[i] - 1 - k] % 13;
    }
    printf("%ld\n", checksum());

    /* A team shares a bounded array. */
#pragma acc parallel loop gang
    for (int i = 0; i < n; i++) { // PARALLEL
        int work[n - i];
        long sum = 0;
#pragma acc loop vector
        for (int k = 0; k < n - i; k++) work[k] = k ^ i; // PARALLEL
#pragma acc loop vector reduction(+ : sum)
        for (int k = 0; k < n - i; k++) sum += work[n - i - 1 - k] * k; // PARALLEL
        out[i] = sum;
    }
    printf("%ld\n", checksum());

    /* With a few rows of unknown length, the launcher gives each row the whole device. */
#pragma acc kernels
    for (int i = 0; i < few; i++) {
        int count = length[i] * 50, work[count];
        long sum = 0;
        for (int k = 0; k < count; k++) work[k] = k % 9;
        for (int k = 0; k < count; k++) sum += work[count - 1 - k] * k;
        out[i] = sum;
    }
    printf("%ld\n", checksum());

    /* In a loop that runs in order, the size follows from the iteration before. */
    int size = 2;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // SEQUENTIAL
        int work[size];
        work[0] = i;
        for (int k = 1; k < size; k++) work[k] = work[k - 1] * 3 % 11;
        size = 2 + work[size - 1] % 11;
        out[i] = size;
    }
    printf("%ld\n", checksum());
}

int main(void) {
    for (int i = 0; i < N; i++) length[i] = 1 + i * 53 % 400;
    run(N, 3);
}
