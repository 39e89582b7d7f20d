// Tables that are filled in bands, by diagonals, from long loops over earlier entries, or many at once.
#include <stdio.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { most = 140, tables = 3 };
static int t[most][most], batch[tables][most][30], scores[tables];
static char s[most];

static void show(const char *name) {
    unsigned long hash = 0;
    for (int i = 0; i < most; i++)
        for (int j = 0; j < most; j++) {
            hash = hash * 31 + t[i][j] + batch[j % tables][i][j % 30] + scores[j % tables];
            t[i][j] = (i * 7 + j * 3) % 5, s[j] = j * j % 7 % 4;
        }
    printf("%s %lu\n", name, hash);
}

static int smaller(int a, int b) { return a < b ? a : b; }

static void bands(int n, int w) {
#pragma acc kernels
    for (int i = 1; i < n; i++) // PARALLEL
        for (int j = MAX(1, i - w); j <= smaller(n - 1, i + w); j++)
            t[i][j] = MAX(MAX(t[i - 1][j], t[i][j - 1]) - 1, t[i - 1][j - 1] + (s[i] == s[j]));
    show("band");
    int *flat = &t[0][0];
#pragma acc kernels copy(flat[0 : most * most])
    for (int i = n - 2; i >= 0; i--) { // PARALLEL
        int low = i > w ? i - w : 0, high = i + 2 * w;
        if (high > n - 2) high = n - 2;
        for (int j = high; j >= low; j--) flat[i * n + j] += (flat[(i + 1) * n + j] ^ flat[i * n + j + 1]) % 11;
    }
    show("band backwards");
}

static void carried_along_rows(int n) {
#pragma acc kernels
    for (int i = 1; i < n; i++) { // PARALLEL
        int left = t[i][0];
        for (int j = 1; j < n; j++) t[i][j] = left = MIN(left + s[j], t[i - 1][j]) + 1;
        t[i][n] = t[i][n - 1] + left;
    }
    show("carried");
}

static void two_rows(int n, int m, int *restrict above, int *restrict row) {
#pragma acc kernels
    for (int i = 1; i < n; i++) { // PARALLEL
        row[0] = i;
        for (int j = 1; j <= m; j++) row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (s[i] != s[j]));
        for (int j = 0; j <= m; j++) above[j] = row[j];
    }
    show("two rows");
}

static void intervals(int n) {
#pragma acc kernels
    for (int i = n - 1; i >= 0; i--)
        for (int j = i + 1; j < n; j++) { // PARALLEL
            t[i][j] = MAX(t[i][j - 1], t[i + 1][j - 1] + (s[i] + s[j] == 3));
            for (int k = i + 1; k < j; k++) t[i][j] = MAX(t[i][j], t[i][k] + t[k + 1][j]);
        }
    show("folding");
#pragma acc kernels
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n - 3; j++) { // PARALLEL
            int best = t[i - 1][j + 1] + 1;
            for (int k = 1; k <= j; k++) best = MAX(best, t[i][j - k] - s[k]);
            t[i][j] = best;
        }
    show("gaps");
}

static void diagonals(int n, int m) {
#pragma acc kernels
    for (int d = 2; d <= n + m - 2; d++) // PARALLEL
#pragma acc loop independent
        for (int i = MAX(1, d - m + 1); i <= MIN(n - 1, d - 1); i++) {
            int j = d - i;
            t[i][j] = MAX(MAX(t[i - 1][j], t[i][j - 1]), t[i - 1][j - 1] + (s[i] == s[j]));
        }
    show("diagonals");
#pragma acc kernels
    for (int length = 2; length <= n; length++) // PARALLEL
        for (int i = 0; i <= n - length; i++) {
            int j = i + length - 1;
            t[i][j] = s[i] == s[j] ? t[i + 1][j - 1] + 2 : MAX(t[i + 1][j], t[i][j - 1]);
        }
    show("lengths");
}

static void many(int count, int n, int m) {
#pragma acc parallel loop
    for (int p = 0; p < count; p++) { // PARALLEL
        for (int j = 0; j < m; j++) batch[p][0][j] = j * p;
        for (int i = 1; i < n; i++) {
            batch[p][i][0] = i;
            for (int j = 1; j < m; j++)
                batch[p][i][j] = MIN(batch[p][i - 1][j], batch[p][i][j - 1]) + (s[i] != s[j + p]);
        }
        scores[p] = batch[p][n - 1][m - 1];
    }
    show("batch");
}

int main(void) {
    show("start");
    bands(most, 5), bands(20, 1 << 29), bands(9, 0), bands(1, 3), bands(12, -1);
    carried_along_rows(most - 1);
    two_rows(most, most - 1, t[0], t[2]), two_rows(3, 0, t[0], t[2]);
    intervals(24), intervals(1);
    diagonals(most, 40), diagonals(2, 9), diagonals(0, 0);
    many(tables, most, 30), many(2, 5, 1);
}
