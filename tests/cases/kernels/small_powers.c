// Powers that are multiplied out agree with `pow`, also at the ends of the range.
#include <math.h>
#include <stdio.h>

static int agree(double found, double wanted, double tolerance) {
    if (isnan(wanted) || isnan(found)) return isnan(wanted) && isnan(found);
    return !signbit(found) == !signbit(wanted) && (found == wanted || fabs(found / wanted - 1) < tolerance);
}

int main(void) {
    double x[] = {0.0, -0.0, 1, -1, 4, 0.3, -0.3, 7e5, 1e30, 1e-30, 1e155, 1e-155, 1e207, 1e-207, 0x1p-1074,
                  INFINITY, -INFINITY, NAN};
    volatile double exponents[] = {0, 2, 3, 12, -1, -2, -3, 0.5, 1.5, 2.5, -0.5, -1.5};
    enum { N = sizeof x / sizeof *x, M = sizeof exponents / sizeof *exponents };
    double y[N][M];
    float z[N];
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        const double v = x[i];
        const double all[M] = {pow(v, 0),   pow(v, 2),       pow(v, 3.0), pow(v, 12),   pow(v, -1),  pow(v, -2), pow(v, -3),
                               pow(v, 0.5), pow(v, 3.0 / 2), pow(v, 2.5), pow(v, -0.5), pow(v, -1.5)};
        for (int k = 0; k < M; k++) y[i][k] = all[k];
        z[i] = powf(v, -1.5f);
    }
    for (int i = 0; i < N; i++) {
        for (int k = 0; k < M; k++) printf("%d", agree(y[i][k], pow(x[i], exponents[k]), 1e-12));
        printf("%d\n", agree(z[i], powf(x[i], exponents[M - 1]), 1e-6));
    }
}
