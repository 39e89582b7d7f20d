void multiply(int n, const double *restrict a, const double *restrict b, double *restrict c)
{
#pragma acc data copyin(a[0:n*n], b[0:n*n]) copyout(c[0:n*n])
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}
