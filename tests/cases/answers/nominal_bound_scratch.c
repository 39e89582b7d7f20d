// The loop lacks `private(work)`, and only a parameter's bound hints at the array's size.
#include <stdio.h>

static void smooth(int n, const int order[4], double work[4], const double *in, double *out) {
#pragma acc parallel loop copyin(in[0:n], order[0:4]) copyout(out[0:n]) copy(work[0:4])
    for (int i = 0; i < n; i++) {  // PARALLEL
        for (int k = 0; k < 4; k++) work[order[k]] = in[(i + k) % n];
        out[i] = work[order[i % 4]] - 2 * work[order[(i + 1) % 4]];
    }
}

static void blend(int n, const int order[4], double work[4], const double *in, double *out) {
#pragma acc parallel loop copyin(in[0:n])
    for (int i = 0; i < n; i++) {  // PARALLEL
        for (int k = 0; k < 4; k++) work[order[k]] = in[(i + k) % n];
        out[i] += work[order[i % 4]];
    }
}

// Here the bound is too small, and each iteration has elements of its own.
static void spread(int n, const int *place, double work[4], double *out) {
#pragma acc parallel loop copyin(place[0:n]) copyout(out[0:n])
    for (int i = 0; i < n; i++) {  // PARALLEL
        work[place[i]] += i;
        out[i] = work[place[i]] + 1;
    }
}

int main(void) {
    enum { n = 3000 };
    static double in[n], out[n], wide[n];
    static int place[n];
    double work[4] = {0}, sum = 0;
    for (int i = 0; i < n; i++) in[i] = wide[i] = i * i % 17, place[i] = 7 * i % n;
    smooth(n, (int[]){2, 0, 3, 1}, work, in, out);
    blend(n, (int[]){1, 0, 3, 2}, work, in, out);
    for (int i = 0; i < n; i++) sum += out[i] * i;
    spread(n, place, wide, out);
    for (int i = 0; i < n; i++) sum += (out[i] + wide[i]) * i;
    printf("%.0f\n", sum);
}
