// Each section is too small, and no kernel could check the accesses that leave it.
#include <stdio.h>
#include <stdlib.h>

struct series { int length; double *values; };

static double chase(const double *value, int at, int n, int steps) {
    return steps ? value[at] + chase(value, (7 * at + 1) % n, n, steps - 1) : 0;
}

static void mark(double *seen, int at, int n, int steps) {
    if (steps) seen[at]++, mark(seen, (7 * at + 1) % n, n, steps - 1);
}

static double by_recursion(double *a, int n) {
    double sum = 0;
#pragma acc parallel loop present(a[0:n / 2]) reduction(+:sum)
    for (int i = 0; i < n; i++) sum += chase(a, i, n, 3);  // PARALLEL
#pragma acc serial
    mark(a, 2, n, 50);
    return sum;
}

static void by_choice(double *a, double *b, int n) {
#pragma acc parallel loop present(a[0:n / 2]) copy(b[0:n / 2])
    for (int i = 0; i < n; i++) {  // PARALLEL
        double *chosen = i % 3 ? a : b;
        chosen[i] += i;
    }
}

static void by_data(struct series *all, int count) {
#pragma acc parallel loop present(all[0:count])
    for (int s = 0; s < count; s++)  // PARALLEL
        for (int k = 0; k < all[s].length; k++) all[s].values[k] *= 2;
#pragma acc parallel loop present(all[0:count])
    for (int s = 0; s < count; s++) {  // PARALLEL
        double *end = all[s].values + all[s].length;
        for (double *at = all[s].values; at < end; at++) *at += 1;
    }
}

static void by_condition(double *a, const int *is_on, int n, int part) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)  // PARALLEL
        if (is_on[i]) a[i] += 1;
#pragma acc parallel loop present(a[0:part])
    for (int i = 0; i < n; i++)  // PARALLEL
        if (is_on[i]) a[i] *= 3;
}

static void by_formula(double *a, int n) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) a[i ^ 1] += i;  // PARALLEL
}

static double *filled(int n) {
    double *a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = i % 11;
    return a;
}

static void show(const double *a, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * (i + 1);
    printf("%.0f\n", sum);
}

int main(void) {
    enum { n = 600 };
    double *a = filled(n), *b = filled(n), on_stack[n], *unseen = on_stack;
    int is_on[n];
    for (int i = 0; i < n; i++) is_on[i] = i % 3 != 1, on_stack[i] = i;
#pragma acc data copy(a[0:n / 2])
    printf("%.0f\n", by_recursion(a, n));
#pragma acc data copy(a[0:n / 2])
    by_choice(a, b, n);
    show(a, n), show(b, n);

    struct series all[3];
    for (int s = 0; s < 3; s++) all[s] = (struct series){40 + s, filled(40 + s)};
#pragma acc enter data copyin(all[0:3])
    for (int s = 0; s < 3; s++) {
#pragma acc enter data copyin(all[s].values[0:30])
    }
    by_data(all, 3);
    for (int s = 0; s < 3; s++) {
#pragma acc exit data copyout(all[s].values[0:30])
        show(all[s].values, all[s].length);
    }
#pragma acc exit data delete(all[0:3])

#pragma acc data copy(a[0:n - 5], unseen[10:n - 20])
    for (int step = 0; step < 3; step++) {
        by_condition(a, is_on, n, n - 5);
        by_condition(unseen, is_on, n, n - 10);
        by_formula(a, n);
#pragma acc update self(a[0:n - 5])
        a[n - 1] += a[n - 2];
#pragma acc update device(a[0:n - 5])
    }
    show(a, n), show(on_stack, n);

    double *rows[8];
    for (int i = 0; i < 8; i++) rows[i] = filled(8);
    double **lower = rows;
#pragma acc parallel loop copy(lower[0:4][0:6])
    for (int i = 0; i < 8; i++)  // PARALLEL
        for (int j = 0; j <= i; j++) lower[i][j] += i;
    show(rows[3], 8), show(rows[7], 8);

    // Some accesses are sure to leave the section, and data decides the others.
#pragma acc data copy(a[0:n / 2])
#pragma acc parallel loop
    for (int i = 2; i < n; i++) a[i] += a[is_on[i]];
    show(a, n);

    // The other half arrives while the first has it as a margin.
#pragma acc data copy(b[0:n / 2])
    {
        by_condition(b, is_on, n, n / 2);
#pragma acc data copy(b[n / 2:n / 2])
        by_condition(b, is_on, n, n / 2);
        by_condition(b, is_on, n, n / 2);
    }
    show(b, n);
}
