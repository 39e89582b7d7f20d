// Pointer parameters of every shape, in functions that are lowered once. Each loop stays parallel.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 40, W = 6 };
typedef struct { long x, y; } point;
typedef struct { int rows, cols; long *data; } matrix;
typedef struct { point corner[2]; int tag[3]; } box;
static int calls_of_bump;

static void swap(long *a, long *b) { long t = *a; *a = *b; *b = t; }
static long smooth(const long *p) { return p[-1] + 2 * p[0] + p[1]; }
static long total(const long *begin, const long *end) {
    long sum = 0;
    while (begin != end) sum += *begin++;
    return sum;
}
static long *row(matrix *m, int i) { return m->data + i * m->cols; }
static long at(matrix m, int i, int j) { return m.data[i * m.cols + j]; }
static point add(point a, point b) { a.x += b.x; a.y += b.y; return a; }
static void turn(point p, point *out) { out->x = -p.y; out->y = p.x; }
static long area(box b) { b.tag[0] = 2; return (b.corner[1].x - b.corner[0].x) * b.tag[0] + b.tag[2]; }
static long or_zero(const long *p, int i) { return p ? p[i] : 0; }
static long trace(int n, int m, long a[n][m], int i) {
    long scratch[m];
    for (int k = 0; k < m; k++) scratch[k] = a[i][m - 1 - k] * k;
    return scratch[1] + scratch[m - 1] + (long)sizeof a[0];
}
static void view(matrix *m, long *data) { m->rows = 1; m->cols = W; m->data = data; }
static long second_x(const point *p, int i) { return p[i].x + p[i + 1].y; }
static long first_of(const void *data) { return ((const long *)data)[0]; }
static long sum_of(const long *v, int n) {
    long sum = 0;
    for (int k = 0; k < n; k++) sum += v[k];
    return sum;
}
static int bump(int *counter) { *counter += 2; calls_of_bump++; return *counter; }

int main(void) {
    static long a[N][W], line[N + 2], out[N];
    static point points[N + 1];
    long *none = NULL, check = 0;
    matrix m = {N, W, malloc(N * W * sizeof(long))};
    for (int i = 0; i < N; i++)
        for (int j = 0; j < W; j++) m.data[i * W + j] = a[i][j] = line[i + 1] = i * j % 11 + j;
    for (int i = 0; i <= N; i++) points[i] = (point){i, 2 * i + 1};
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        long own = i;
        swap(&a[i][0], &own);
        swap(&a[i][1], &a[i][W - 1]);
        out[i] = own + smooth(&line[i + 1]) + total(a[i], a[i] + W) + trace(N, W, a, i) + first_of(a[i]);
    }
#pragma acc parallel loop copy(m.data[0:N * W])
    for (int i = 0; i < N; i++) { // PARALLEL
        row(&m, i)[2] += at(m, i, 1);
        out[i] += or_zero(none, i) + or_zero(line, i) + or_zero(NULL, i);
    }
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        point p = add(points[i], (point){1, i});
        turn(p, &p);
        box b = {{points[i], p}, {1, 2, i}}, copy;
        memcpy(&copy, &b, sizeof b);
        matrix v;
        view(&v, a[i]);
        out[i] += p.x * 3 + p.y + area(copy) + b.tag[0] + at(v, 0, 3) + second_x(points, i);
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        long alone = i * i;
        out[i] += sum_of(&alone, 1) + sum_of(a[i], W);
    }
#pragma acc serial copy(calls_of_bump, check)
    check = bump(&calls_of_bump);
    for (int i = 0; i < N; i++) check = (check * 31 + out[i] + m.data[i * W + 2]) % 1000003;
    printf("%ld %d\n", check, calls_of_bump);
}
