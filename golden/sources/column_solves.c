// A recurrence across memory, which loads ahead.
void solve(int n, int m, const double *restrict diagonal, double *restrict ratio, double *restrict x) {
#pragma acc parallel loop present(diagonal, ratio, x)
    for (int j = 0; j < m; j++) {
        for (int i = 1; i < n; i++) {
            ratio[i * m + j] = 1 / (diagonal[i * m + j] - ratio[(i - 1) * m + j]);
            x[i * m + j] = (x[i * m + j] + x[(i - 1) * m + j]) * ratio[i * m + j];
        }
        for (int i = n - 2; i >= 0; i--) x[i * m + j] += ratio[i * m + j] * x[(i + 1) * m + j];
    }
}
