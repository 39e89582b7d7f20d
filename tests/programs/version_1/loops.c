#include <math.h>

struct particle {
    double position, speed;
};

static double squared(double x) { return x * x; }

void axpy(int n, float a, const float *restrict x, float *restrict y) {
#pragma acc kernels
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

void smooth(int n, const double (*restrict from)[64], double (*restrict to)[64]) {
#pragma acc parallel loop
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < 63; j++) to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
}

void drift(int n, struct particle *restrict all, double step) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) all[i].position += step * all[i].speed;
}

double norm(int n, const double *x) {
    double sum = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) sum += squared(x[i]);
    return sqrt(sum);
}

void clamp(unsigned n, double *restrict x) {
#pragma acc kernels
    for (unsigned i = 0; i < n; i++) {
        const double size = fabs(x[i]);
        if (size > 1) x[i] = fmin(size, 2);
    }
}

int main(void) {
    enum { n = 640 };
    static float x[n], y[n];
    static double from[10][64], to[10][64], values[n];
    static struct particle all[n];
    axpy(n, 2, x, y), smooth(10, from, to), drift(n, all, 0.5), clamp(n, values);
    return norm(n, values) != 0;
}
