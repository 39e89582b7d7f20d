#include <complex.h>
#include <stdio.h>

enum shade { dark, light = 4 };

int main(void)
{
    double complex z[12], total = 0;
#pragma acc kernels
    {
        for (int i = 0; i < 12; i++) { // PARALLEL
            z[i] = conj(i + 2.0 * I) * (i % 2 ? light : dark);
            total += z[i] * I;
        }
        for (int i = 0; i < 2; i++) printf("%s %d %.1f\n", "row", i, cimag(z[i]) + 1);
    }
    printf("%g %g\n", creal(total), cimag(total));
}
