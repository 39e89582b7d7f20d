// flags: --verify --reproducible
#include <stdio.h>

double total(int n, const double *restrict terms, const int *restrict bin, double bins[restrict 16]) {
    double sum = 0;
#pragma acc kernels
    for (int i = 0; i < n; i++) {
        sum += terms[i];
        bins[bin[i]] += terms[i];
    }
#pragma acc kernels
    for (int i = 0; i < n; i++)
        if (terms[i] < 0) printf("term %d is negative\n", i);
    return sum;
}
