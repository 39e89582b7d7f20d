// Sums in which nearly everything cancels. WIDTH is the size of a block.
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 60000, FEW = 5, MANY = 70000, ROWS = 40 };
static double terms[N], few[FEW], many[MANY], rows[ROWS];
static float singles[N];
static int bin[N];

int main(void)
{
    unsigned state = 1;
    for (int i = 0; i < N / 3; i++) {
        state = state * 1664525 + 1013904223;
        terms[i] = ldexp(state / 7.0, state % 30);
        terms[N / 3 + i] = (i % 4 + 1) / 1024.0;
        terms[N - 1 - i] = -terms[i];
        bin[i] = bin[N - 1 - i] = bin[N / 3 + i] = state >> 20;
    }
    for (int i = 0; i < N; i++) singles[i] = terms[i];

    double sum = 0.25, endless = 0;
    float single = 0;
    double complex both = 0;
#pragma acc parallel loop vector_length(WIDTH) reduction(+ : sum, single, both, endless)
    for (int i = 0; i < N; i++) {
        sum += terms[i];
        single -= singles[i];
        both += terms[i] * (1 + 2 * I);
        endless += i == 77 ? INFINITY : 1;
    }
#pragma acc parallel loop vector_length(WIDTH)
    for (int i = 0; i < N; i++) {
        few[bin[i] % FEW] += terms[i];
        many[bin[i] * 17 % MANY] += terms[i];
    }
#pragma acc parallel loop gang vector_length(WIDTH)
    for (int row = 0; row < ROWS; row++) {
        double own = 0;
#pragma acc loop vector reduction(+ : own)
        for (int i = row; i < N; i += 3) own += terms[i];
        rows[row] = own;
    }

    double of_few = 0, of_many = 0, of_rows = 0;
    for (int i = 0; i < FEW; i++) of_few += few[i];
    for (int i = 0; i < MANY; i++) of_many += many[i];
    for (int i = 0; i < ROWS; i++) of_rows += rows[i];
    printf("%.17g %.17g %.17g %g\n", sum, creal(both), cimag(both), endless);
    printf("%.17g %.17g\n", of_few, of_many);
    printf("%.9g\n%a\n", single, of_rows);
}
