/* Pointers that are read from memory may lead to the arrays that a region also names. */
#include <stdio.h>

enum { N = 100 };
static int a[N], b[N], sums[N];

static long checksum(void) {
    long sum = 0;
    for (int i = 0; i < N; i++) sum = (sum * 31 + a[i] + 3 * b[i] + 7 * sums[i]) % 1000003;
    return sum;
}

int main(void) {
    for (int i = 0; i < N; i++) a[i] = i, b[i] = 2 * i + 1;

    /* The element cannot stay in a register while a pointer reads it. */
#pragma acc kernels
    {
        int *table[2] = {&a[0], &b[0]};
        for (int i = 1; i < N; i++) a[0] += *table[i % 2] % 5 + 1; // SEQUENTIAL
    }
    printf("%ld\n", checksum());

    /* Only a pointer reads what the first loop stores, and only a pointer writes `b`. */
#pragma acc kernels
    {
        int own[N], *table[2] = {own, b};
        for (int i = 0; i < N; i++) { // PARALLEL
            own[i] = a[i] * 3;
            sums[i] = own[i] + 1;
        }
#pragma acc loop independent
        for (int i = 0; i < N; i++) table[1][i] += table[0][N - 1 - i]; // PARALLEL
    }
    printf("%ld\n", checksum());

    /* The two loops cannot be fused, since the second reads ahead in what the first writes. */
#pragma acc kernels
    {
        int *table[2] = {a, b};
        for (int i = 0; i < N - 1; i++) a[i] = sums[i] % 7; // PARALLEL
        for (int i = 0; i < N - 1; i++) sums[i] = table[i % 2][i + 1];
    }
    printf("%ld\n", checksum());

    /* A team waits for its stores through a pointer before it reads them by name. */
#pragma acc parallel loop gang
    for (int i = 0; i < N; i++) { // PARALLEL
        int even[64], odd[64], *halves[2] = {even, odd}, sum = 0;
#pragma acc loop vector
        for (int k = 0; k < 128; k++) halves[k % 2][k / 2] = k * i; // PARALLEL
#pragma acc loop vector reduction(+ : sum)
        for (int k = 0; k < 64; k++) sum += even[63 - k] - k * odd[k] % 11; // PARALLEL
        sums[i] = sum;
    }
    printf("%ld\n", checksum());
}
