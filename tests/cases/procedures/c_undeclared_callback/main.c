#include <stdio.h>

void apply(double (*f)(double), double *a, int n);
double offset = 1;

#pragma acc routine seq
double square(double x) { return x * x; }
#pragma acc routine seq
double shift(double x) { return x + offset; }

int main(void) {
    double a[3] = {1, 2, 3};
    apply(square, a, 3);
    apply(shift, a, 3);
    printf("%g %g %g\n", a[0], a[1], a[2]);
}
