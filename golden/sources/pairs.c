/* A sum over all pairs through a function, and the lower triangle of a product in double precision. */
// flags: -fast
typedef struct { float x, y, charge; } Ion;

static float potential(Ion at, Ion of) {
    float dx = of.x - at.x, dy = of.y - at.y;
    return of.charge / (dx * dx + dy * dy + 1);
}

void potentials(int n, const Ion *restrict ions, float *restrict field) {
#pragma acc kernels present(ions[0:n], field[0:n])
    for (int i = 0; i < n; i++) {
        float sum = 0;
#pragma acc loop seq
        for (int j = 0; j < n; j++) sum += potential(ions[i], ions[j]);
        field[i] = sum;
    }
}

void gram(int n, int p, double alpha, const double *restrict a, double *restrict c) {
#pragma acc kernels present(a[0:n * p], c[0:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double dot = 0;
            for (int k = 0; k < p; k++) dot += alpha * a[i * p + k] * a[j * p + k];
            c[i * n + j] = dot;
        }
}
