// Scans that start anew, and compactions that look back at the previous element or at the list's last entry.
#include <limits.h>
#include <stdio.h>

enum { most = 8000 };
static int x[most], out[most + 1], counts[most + 1];
static float reals[most];

static void show(const char *name, long first, long second) {
    unsigned long hash = 0;
    for (int i = 0; i < most; i++) {
        hash = hash * 31 + x[i] + 3 * out[i] + 5 * counts[i] + (int)(4 * reals[i]);
        x[i] = i / 3 * (i % 700 < 300) % 5 + i / 5000, out[i] = 0, counts[i] = -1, reals[i] = i / 4 % 3 - 1;
    }
    printf("%s %ld %ld %lu\n", name, first, second, hash);
}

static void segments(int n) {
    int sum = 7, top = -1, last = -5, run = 0, longest = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        if (x[i] == 4) sum = 0, top = x[i] - 9;
        sum += x[i];
        if (i % 37 > top) top = i % 37;
        if (x[i] > 2) last = i;
        run = x[i] ? 0 : run + 1;
        if (run > longest) longest = run;
        out[i] = sum + top, counts[i] = last;
    }
    show("segments", sum + top + last, longest);
}

static void distinct(int n, int start) {
    int k = 1;
#pragma acc kernels
    for (int i = 1; i < n; i++) // PARALLEL
        if (x[i] != x[k - 1]) x[k++] = x[i];
    show("in place", k, 0);
    k = start;
#pragma acc kernels
    for (int i = n - 1; i >= 0; i--) // PARALLEL
        if (k == 0 || out[k - 1] != x[i]) out[k++] = x[i];
    show("unless empty", k, 0);
    k = 0;
#pragma acc kernels
    for (int i = 1; i < n; i++) { // PARALLEL
        const float value = reals[i];
        if (value == reals[k]) continue;
        reals[++k] = value;
    }
    show("reals", k, 0);
}

static void run_lengths(int n, int start) {
    int k = start, last = -1, length = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        if (k == 0 || x[i] != out[k - 1]) out[k] = x[i], counts[k] = 0, k++;
        counts[k - 1]++;
    }
    show("counted in the list", k, 0);
    k = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) // PARALLEL
        if (x[i] == last) length++;
        else counts[k++] = length, length = 1, last = x[i];
    show("counted in a scalar", k + last, length);
}

// The elements past the last one that fits do not exist.
static void first_few(const int *from, int n, int room) {
    int k = 0;
#pragma acc kernels copyin(from[0:10])
    for (int i = 0; i < n; i++) // PARALLEL
        if (k < room && from[i] > 0 && 6 / from[i] > 1) out[k++] = i;
    show("limited", k, 0);
}

static void until_full(int n, int room) {
    int k = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        const int value = x[i];
        if (value < 2) continue;
        out[k++] = i;
        if (k == room) break;
    }
    show("until full", k, 0);
}

// Neither the loop's bound nor the limit is meant to be reached.
static void nominal_bounds(long room) {
    int k = 0, m = 0;
#pragma acc kernels copy(out)
    for (long i = 1; i < LONG_MAX; i++)
        if (i * i % 7 == 2) {
            out[k++] = i;
            if (k == 20) break;
        }
#pragma acc kernels
    for (int i = 0; i < 500; i++) // PARALLEL
        if (x[i] && m <= room) counts[m++] = i;
    show("nominal", k, m);
}

// The directive says nothing of the statement after its loop, which reads what the first iteration has stored.
static void after_asserted_rows(int n) {
    int k = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) {
#pragma acc loop independent
        for (int j = 0; j < 40; j++) counts[40 * i + j] = x[i] + j;
        if (x[i]) out[k++] = counts[40 * i];
    }
    show("asserted rows", k, 0);
}

int main(void) {
    show("start", 0, 0);
    for (int n = most; n >= 0; n = n > 1 ? 1 : n - 1) {
        segments(n);
        distinct(n, 0), run_lengths(n, 0);
    }
    distinct(50, 1), run_lengths(50, 1);
    until_full(most, 900), until_full(most, most), until_full(20, 0);
    nominal_bounds(LONG_MAX), after_asserted_rows(150);
    first_few(x, 10, 2), first_few(x, 100, 4);
}
