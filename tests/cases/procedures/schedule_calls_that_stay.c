/* A recursive routine is never inlined, so each of these loops is scheduled around a real call. */
#include <stdio.h>

enum { N = 300, W = 700 };
static int a[N], b[N], c[N], m[N][64], total[1];

static void add_digits(int n, int *sum) {
    *sum += n % 10;
    if (n >= 10) add_digits(n / 10, sum);
}

static int digits(int n) { return n < 10 ? 1 : 1 + digits(n / 10); }

static void fill(int *row, int count, int seed) {
    if (count == 1) {
        row[0] = seed % 17;
        return;
    }
    fill(row, count / 2, seed * 3 % 101);
    fill(row + count / 2, count - count / 2, seed * 5 % 103);
}

static void fill_both(int *own, int *shared, int count) {
    own[count] = count * count;
    shared[count] = -count;
    if (count > 0) fill_both(own, shared, count - 1);
}

static long checksum(void) {
    long sum = total[0];
    for (int i = 0; i < N; i++) sum = (sum * 31 + a[i] + 3 * b[i] + 7 * c[i] + m[i][i % 64]) % 1000003;
    return sum;
}

int main(void) {
    int sum = 0, last = -1, length = 0;
    for (int i = 0; i < N; i++) a[i] = i * 37 % 1001;

    /* What a call writes reaches a later kernel, a loop's bound and the host. */
#pragma acc kernels
    {
        add_digits(98765, &sum);
        length = digits(sum * 1000) * 20;
        for (int i = 0; i < length; i++) b[i] = sum + i; // PARALLEL
    }
    printf("%d %d %ld\n", sum, length, checksum());

    /* The last value comes from a call under a condition. */
#pragma acc kernels
    for (int i = 0; i < N; i++) // PARALLEL
        if (a[i] % 7 == 3) last = digits(a[i]) * 1000 + i;
    printf("%d\n", last);

    /* The callee must see each update of the element. */
#pragma acc kernels
    for (int i = 0; i < N; i++) {
        total[0] += a[i];
        add_digits(i, &total[0]);
    }
    printf("%ld\n", checksum());

    /* Each thread passes its own copy of a reduction. */
    sum = 0;
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 0; i < N; i++) add_digits(a[i], &sum); // PARALLEL
    printf("%d\n", sum);

    /* A large private array lies in one piece for the callee. */
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        int work[W];
        fill(work, W, i);
        c[i] = work[i] + work[W - 1];
    }
    printf("%ld\n", checksum());

    /* All threads of a team need what the call stores in an array of the iteration's own. */
#pragma acc parallel loop gang
    for (int i = 0; i < N; i++) { // PARALLEL
        int squares[8];
        fill_both(squares, m[i], 7);
#pragma acc loop vector
        for (int j = 8; j < 64; j++) m[i][j] = squares[j % 8] + m[i][j % 8] + i; // PARALLEL
    }
    printf("%ld\n", checksum());

    /* A running total whose term comes from a call that also stores: the call must run once. */
    sum = 0;
#pragma acc kernels
    for (int i = 0; i < N; i++) {
        int term = 0;
        add_digits(a[i], &term);
        add_digits(term, &b[i]);
        sum += term;
        c[i] = sum;
    }
    printf("%d %ld\n", sum, checksum());

    /* An array that is scratch for the region, and that a call reads, must be stored. */
    int scratch[N];
#pragma acc kernels create(scratch)
    {
        for (int i = 0; i < N; i++) scratch[i] = a[i] + 1; // PARALLEL
        for (int j = 0; j < N; j++) { // PARALLEL
            add_digits(j, &scratch[j]);
            b[j] = scratch[j];
        }
    }
    printf("%ld\n", checksum());
}
