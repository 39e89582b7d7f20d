// Each quotient has the serial program's bits, also of zeros and infinities.
#include <complex.h>
#include <math.h>
#include <stdio.h>

static double tidy(double x) { return isnan(x) ? 99 : x; }

int main(void) {
    enum { n = 8 };
    const double complex given[n] = {0, CMPLX(0, -1), CMPLX(0.1, 0.7), 3, CMPLX(-1e30, 7e29), CMPLX(INFINITY, 1),
                                     CMPLX(1.3, -2.9), CMPLX(-0.0, 5)};
    double complex wide[n][n];
    float complex narrow[n][n];
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            wide[i][j] = given[i] / given[j];
            narrow[i][j] = given[i];
            narrow[i][j] /= (float complex)given[j];
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            printf("%a %a %a %a\n", tidy(creal(wide[i][j])), tidy(cimag(wide[i][j])), tidy(crealf(narrow[i][j])),
                   tidy(cimagf(narrow[i][j])));
}
