// A double that goes to an int and back loses its fraction and the sign of its zero.
#include <stdio.h>

static double fraction(double x) { return x - (int)x; }

int main(void) {
    double x[] = {0.0, -0.0, 0.3, -0.3, 0x1.fffffffffffffp-1, -0x1.fffffffffffffp-1, 1.0, -1.5, 2.5, 0x1p-1074,
                  2147483647.9, -2147483648.9, 1220703125.0 / 3};
    enum { N = sizeof x / sizeof *x };
    double whole[N], rest[N];
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        whole[i] = (int)x[i];
        rest[i] = fraction(x[i]);
    }
    for (int i = 0; i < N; i++) printf("%a %a\n", whole[i], rest[i]);
}
