// An array argument whose address is made in the call, from another array's element.
#include <stdio.h>

typedef struct { double x, y, z; } vec;

static double weighted(int n, const double *part) {
    double sum = 0;
    for (int k = 0; k < n; k++) sum = 10 * sum + part[k];
    return sum;
}

static void shift(double *part, int n) {
    for (int k = 0; k < n; k++) part[k] += k;
}

int main(void) {
    enum { N = 9 };
    vec p[N + 2];
    double s[N];
    for (int i = 0; i < N + 2; i++) p[i] = (vec){i, i * i, 3 - i};
#pragma acc parallel loop
    for (int i = 0; i < N; i++) {
        s[i] = weighted(3, (double *)&p[i]);
        shift(&p[i].x, 3);
        shift((double *)(p + i), 2);
    }
    for (int i = 0; i < N; i++) printf("%g %g %g %g\n", s[i], p[i].x, p[i].y, p[i].z);
}
