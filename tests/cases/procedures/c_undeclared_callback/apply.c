void apply(double (*f)(double), double *a, int n) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) a[i] = f(a[i]);
}
