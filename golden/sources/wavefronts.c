// A table that is filled from its neighbours, with its greatest entry.
int align(int n, int m, const char *restrict a, const char *restrict b, int score[restrict][m + 1]) {
    int best = 0;
#pragma acc kernels
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= m; i++) {
            int here = score[j - 1][i - 1] + (a[j - 1] == b[i - 1] ? 2 : -1);
            if (score[j - 1][i] - 1 > here) here = score[j - 1][i] - 1;
            if (score[j][i - 1] - 1 > here) here = score[j][i - 1] - 1;
            score[j][i] = here;
            if (here > best) best = here;
        }
    return best;
}

// Gauss-Seidel sweeps, several of which are under way at once.
void relax(int sweeps, int n, double u[restrict][n]) {
#pragma acc kernels
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int j = 1; j < n - 1; j++)
            for (int i = 1; i < n - 1; i++) u[j][i] = 0.25 * (u[j - 1][i] + u[j + 1][i] + u[j][i - 1] + u[j][i + 1]);
}
