// `long double`, a bit-field and a union of unlike members: the host runs these regions, on the values that the device holds.
// warns: because it uses `long double`
#include <complex.h>
#include <math.h>
#include <stdio.h>

static long double third(long double x) { return x / 3; }

int main(void) {
    double a[50], b[50];
    long double total = 0, wide[50];
    long double complex turned = 1;
    struct { unsigned scale : 3; union { char tag; double shift; } either; } options = {5, {.shift = 2}};
#pragma acc data create(a, wide) copyout(b)
    {
#pragma acc parallel loop
        for (int i = 0; i < 50; i++) a[i] = i;  // PARALLEL
#pragma acc parallel loop reduction(+:total)
        for (int i = 0; i < 50; i++) total += wide[i] = third(a[i]);
#pragma acc kernels
        {
#pragma acc loop independent
            for (int i = 0; i < 50; i++) a[i] = sqrtl(a[i]);
        }
#pragma acc kernels if(total > 0)
        for (int i = 0; i < 50; i++) a[i] *= 0.1L;
#pragma acc parallel loop
        for (int i = 0; i < 50; i++) a[i] *= options.scale;
#pragma acc parallel loop
        for (int i = 0; i < 50; i++) a[i] += options.either.shift;
#pragma acc serial copy(turned)
        for (int i = 0; i < 5; i++) turned *= a[i + 1] + I;
#pragma acc parallel loop
        for (int i = 0; i < 50; i++) b[i] = a[i] + 1;  // PARALLEL
    }
    printf("%.18Lf %.15f %.15Lf\n", total, b[7], creall(turned));
}
