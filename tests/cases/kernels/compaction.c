// Stores at counters that advance under conditions. The lists keep their order, and nothing else changes.
#include <stdio.h>
#include <stdlib.h>

enum { most = 15000 };
typedef struct {
    double x;
    int id;
} Particle;
static int x[most], out[3 * most], other[most];
static Particle particles[most];

static void fill(void) {
    for (int i = 0; i < most; i++) x[i] = i * i % 97 / 2, other[i] = -1, particles[i] = (Particle){i * 7 % 10, i};
    for (int i = 0; i < 3 * most; i++) out[i] = -2;
}

static void show(const char *name, long first, long second) {
    unsigned long hash = 0;
    for (int i = 0; i < 3 * most; i++) hash = (hash * 31 + out[i] + 2) % 1000000007;
    for (int i = 0; i < most; i++) hash = (hash * 31 + x[i] + 3 * other[i] + 3 + particles[i].id + (int)particles[i].x) % 1000000007;
    printf("%s %ld %ld %lu\n", name, first, second, hash);
    fill();
}

static void downward_with_totals(int n) {
    size_t top = 3 * most;
    int best = -1, at = -1;
    long sum = 0;
#pragma acc kernels
    for (int i = n - 1; i >= 0; i -= 2) { // PARALLEL
        if (x[i] % 3) continue;
        out[--top] = i;
        sum += x[i];
        if (x[i] > best) best = x[i], at = i;
    }
    show("downward", top + sum, at);
}

static void records(int n, int room) {
    int k = 0;
#pragma acc parallel loop copy(k)
    for (int i = 0; i < n; i++) // PARALLEL
        if (x[i] > 20) {
            if (k < room)
                for (int part = 0; part < 3; part++) out[3 * k + part] = x[i] + part;
            k++;
        }
    show("records", k, 0);
}

static void in_place(int n) {
    int alive = 0, k = 1;
#pragma acc kernels
    {
        for (int i = 0; i < n; i++) // PARALLEL
            if (particles[i].x < 9.5 - i % 2) particles[alive++] = particles[i];
        for (int i = 1; i < n; i++) // PARALLEL
            if (x[i] / 8 != x[i - 1] / 8) x[k++] = x[i];
    }
    show("in place", alive, k);
}

// With a `start` past the first element, the stores get ahead of the reads.
static void shifted(int n, int start) {
    int k = start;
#pragma acc kernels
    for (int i = 0; i < n - 3; i++) // PARALLEL
        if (x[i] % 5) x[k++] = x[i] + 1;
    show("shifted", k, 0);
}

static void without_branch(int n) {
    int k = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        out[k] = i;
        k += x[i] & 1 && x[i] > 9;
    }
    show("without branch", k, 0);
}

// A length that is `short_by` some lets the next iteration overwrite.
static void runs(int n, int short_by) {
    int k = 5;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        const int length = x[i] % 4;
        for (int part = 0; part < length; part++) out[k + part] = i;
        k += length - (i % 7 == 3 ? short_by : 0);
    }
    show("runs", k, 0);
}

static void from_both_ends(int n, int last) {
    int low = 0, high = last;
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        if (x[i] < 17) out[low++] = i;
        else out[high--] = -i;
    show("both ends", low, high);
}

static void sparse_rows(int n, int m) {
    int k = 0, count = 0;
#pragma acc kernels
    for (int j = 0; j < n; j++) { // PARALLEL
        const int limit = j % 9;
        for (int i = 0; i < m; i++) // PARALLEL
            if (x[j * m + i] < limit) out[k++] = i;
        other[j] = k;
    }
    show("sparse rows", k, 0);
#pragma acc kernels
    for (int j = 0; j < n; j++) // PARALLEL
        for (int i = 0; i < x[j]; i++)
            if (i % 3 == j % 2) out[count++] = i + j;
    show("ragged rows", count, 0);
}

static void close_pairs(int n, long room) {
    int k = 3;
    double least = 99;
#pragma acc kernels
    for (int j = 0; j < n; j++) // PARALLEL
        for (int i = j + 1; i < n; i++) // PARALLEL
            if (x[i] == x[j] && k < room) out[k] = i + 1000 * j, k++;
    show("pairs", k, 0);
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        if (x[i] > 30) {
            other[k++] = i;
            least = least < particles[i].x - 5 ? least : particles[i].x - 5;
        }
    show("least", k, least);
}

int main(int argc, char **argv) {
    fill();
    for (int n = most - argc; n >= 0; n = n > 300 ? 300 : n > 1 ? 1 : n - 1) {
        downward_with_totals(n);
        records(n, 2000);
        in_place(n);
        shifted(n, 0);
        without_branch(n);
        runs(n, 0);
        from_both_ends(n, n - 1);
        sparse_rows(n / 50, 50);
        close_pairs(n / 100 + 2, n / 50);
    }
    shifted(500, 2);
    runs(500, 1);
    from_both_ends(500, 480);
}
