void row_sums(int rows, int columns, const double a[restrict rows][columns], double sums[restrict rows])
{
#pragma acc kernels
    for (int i = 0; i < rows; i++) {
        double sum = 0;
        for (int j = 0; j < columns; j++) sum += a[i][j];
        sums[i] = sum;
    }
}

void transpose(int n, const float a[restrict n][n], float b[restrict n][n])
{
#pragma acc kernels
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) b[i][j] = a[j][i];
}

void add_weighted_rows(int rows, int columns, const double a[restrict rows][columns], const double *restrict weights,
                       double *restrict sums)
{
#pragma acc kernels
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) sums[j] += weights[i] * a[i][j];
}

double relax(int n, const double a[restrict n][n], double b[restrict n][n]) {
    double change = 0;
#pragma acc kernels
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
            change += b[i][j] - a[i][j];
        }
    return change;
}
