// Rows that work in scratch arrays of their own, in many shapes. All values are small whole numbers, so that no order
// of additions shows.
#include <stdio.h>
#include <stdlib.h>

#define ROWS 11
#define ROOM (ROWS * 16 * 16 * 16)

static double d[17 * 17], u[ROOM], w[ROOM];

static void report(const char *name)
{
    double sum = 0;
    for (int at = 0; at < ROOM; at++) sum += w[at] * (at % 7 + 1), w[at] = 0;
    printf("%s %.1f\n", name, sum);
}

#define AT(i, j, k) ((i) + P * ((j) + P * (k)))

static void three_phases(void)
{
    enum { P = 6 };
#pragma acc parallel loop gang copyin(d, u) copy(w)
    for (int e = 0; e < ROWS; e++) {
        double a[P][P][P], b[P][P][P], own[P][P][P];
        for (int k = 0; k < P; k++)
            for (int j = 0; j < P; j++) {     // PARALLEL
                int row = AT(0, j, k) + e * P * P * P;
                for (int i = 0; i < P; i++) { // PARALLEL
                    double s = 0;
                    for (int l = 0; l < P; l++) s += d[l * P + i] * u[row + l];
                    a[k][j][i] = own[k][j][i] = s;
                }
            }
        // Only one lane touches each column of `own`.
        for (int k = 0; k < P; k++)
            for (int j = 0; j < P; j++)
                for (int i = 0; i < P; i++) a[k][j][i] += own[P - 1 - k][j][i];
        for (int k = P - 1; k >= 0; k--)
            for (int j = 0; j < P; j++)
                for (int i = P - 1; i >= 0; i--) { // PARALLEL
                    b[k][j][i] = 0;
                    for (int l = 0; l < P; l++) b[k][j][i] += d[l * P + j] * a[k][l][i];
                }
        for (int i = 0; i < P; i++) // PARALLEL
            for (int j = 0; j < P; j++)
                for (int k = 0; k < P; k++) w[AT(i, j, k) + e * P * P * P] = b[P - 1 - k][j][i] + a[i][j][k];
    }
    report("three phases");
}

// Too big for static shared memory.
static void order_sixteen(void)
{
    enum { P = 16 };
    double a[P * P * P], b[P * P * P];
#pragma acc parallel loop gang private(a, b) copyin(u) copy(w)
    for (int e = 0; e < ROWS; e++) {
#pragma acc loop vector collapse(3)
        for (int k = 0; k < P; k++)
            for (int j = 0; j < P; j++)
                for (int i = 0; i < P; i++) { // PARALLEL
                    a[AT(i, j, k)] = u[AT(i, j, k) + e * P * P * P];
                    b[AT(i, j, k)] = i - k;
                }
#pragma acc loop vector collapse(3)
        for (int k = 0; k < P; k++)
            for (int j = 0; j < P; j++)
                for (int i = 0; i < P; i++) w[AT(i, j, k) + e * P * P * P] = a[AT(k, i, j)] * b[AT(j, k, i)];
    }
    report("order sixteen");
}

// The scratch lies in shared memory, or in the workspace if it is too big.
static void any_order(int rows, int n, int m)
{
    double total = 0;
#pragma acc parallel loop gang reduction(+ : total) copyin(u) copy(w)
    for (int e = 0; e < rows; e++) {
        double a[n][m], s = 0;
        for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) a[j][i] = u[(e * n + j) * m + i]; // PARALLEL
        for (int j = 1; j < n; j += 2)
            for (int i = 0; i < m; i++) s += a[j][i] * a[j - 1][m - 1 - i];
        if (e == 3) continue;
        for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) w[(e * n + j) * m + i] = a[n - 1 - j][i] + s;
        total += s;
    }
    printf("%.1f ", total);
    report("any order");
}

// Steps in order, each of which reads what other lanes wrote in the step before.
static void eliminate(void)
{
    enum { N = 12 };
#pragma acc kernels copyin(u) copy(w)
    for (int e = 0; e < ROWS; e++) {
        long a[N][N];
        int i, j, k;
        for (i = 0; i < N; i++)
            for (j = 0; j < N; j++) a[i][j] = u[(e * N + i) * N + j]; // PARALLEL
        for (k = 0; k < N; k++) {
            if (a[k][k] % 5 == 0 && k > 6) break;
            a[k][k] += 1;
            for (i = k + 1; i < N; i++)
                for (j = k + 1; j < N; j++) a[i][j] = (a[i][j] - a[i][k] * a[k][j]) % 1009; // PARALLEL
        }
        for (i = 0; i < N; i++)
            for (j = 0; j < N - 1; j++) w[(e * N + i) * N + j] = a[j][i];
        w[(e * N + 1) * N - 1] = i + k;
    }
    report("eliminate");
}

// The length of the scratch changes from row to row.
static void sweeps(int n)
{
#pragma acc parallel loop gang copyin(u) copy(w)
    for (int e = 0; e < ROWS; e++) {
        int length = n + e, i;
        double now[n + e], next[n + e];
#pragma acc loop vector
        for (i = 0; i < length; i++) now[i] = u[e * 200 + i];
        for (int step = 0; step < 3; step++) {
#pragma acc loop vector
            for (i = 0; i < length; i++) next[i] = now[(i + 1) % length] - now[i];
#pragma acc loop vector
            for (i = 0; i < length; i++) now[i] = next[i];
        }
        for (i = 1; i < length; i++) w[e * 200 + i] = now[i];
        w[e * 200] = i;
    }
    report("sweeps");
}

// A matrix of run-time order that lanes read across its rows, and a sum that stands outside the loop over its elements.
static void products(int p, int q)
{
#pragma acc parallel loop gang copyin(d, u) copy(w)
    for (int e = 0; e < ROWS; e++) {
        double t[q + 1][p];
        for (int i = 0; i < q; i++) {
            for (int j = 0; j < p; j++) t[i][j] = e;
            for (int l = 1; l <= p; l++)
                for (int j = 0; j < p; j++) t[i][j] += d[e + j * p + l - 1] * u[(e * q + i) * p + l];
        }
        for (int i = 0; i < q; i++)
            for (int j = 2; j < p + 2; j++) {
                double s = 0;
                for (int l = 0; l < p; l++) s += t[i][l] * d[e + (j - 2) * p + l];
                w[(e * q + i) * p + j] = s;
            }
    }
    report("products");
}

int main(void)
{
    for (int at = 0; at < 17 * 17; at++) d[at] = at * 7 % 5 - 2;
    for (int at = 0; at < ROOM; at++) u[at] = at * 11 % 13 - 4;
    three_phases();
    order_sixteen();
    any_order(ROWS, 1, 1);
    any_order(ROWS, 3, 5);
    any_order(ROWS, 9, 7);
    any_order(2, 140, 130);
    products(16, 9);
    products(3, 2);
    products(4, 0);
    eliminate();
    sweeps(3);
    sweeps(70);
}
