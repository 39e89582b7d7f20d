// Recursion of every shape: mutual, on arrays, on structures, and on arrays that change places.
#include <stdio.h>

enum { N = 24, W = 8 };
typedef struct { long low, high; } span;
typedef struct { int *left, *right; long *key; } forest;
static long weights[W] = {3, 1, 4, 1, 5, 9, 2, 6};

static int is_odd(unsigned n);
static int is_even(unsigned n) { return n == 0 ? 1 : is_odd(n - 1); }
static int is_odd(unsigned n) { return n == 0 ? 0 : is_even(n - 1); }
static long weighed(const long *v, int n) { return n == 0 ? 0 : v[0] * weights[n - 1] + weighed(v + 1, n - 1); }
static span widen(span s, int times) {
    if (times == 0) return s;
    span wider = widen(s, times - 1);
    return (span){wider.low - times, wider.high + s.low};
}
static void sort(long *from, long *to, int n) {
    if (n < 2) return;
    int half = n / 2, i = 0, j = half;
    sort(to, from, half);
    sort(to + half, from + half, n - half);
    for (int k = 0; k < n; k++) to[k] = j == n || (i < half && from[i] <= from[j]) ? from[i++] : from[j++];
}
static void reverse(long *first, long *last) {
    if (first >= last) return;
    long kept = *first;
    *first = *last;
    *last = kept;
    reverse(first + 1, last - 1);
}
static long below(const forest *f, int at) { return at < 0 ? 0 : f->key[at] + below(f, f->left[at]) + below(f, f->right[at]); }
static const long *last_of(const long *v, int n) { return n == 1 ? v : last_of(v + 1, n - 1); }

int main(void) {
    static long a[N][W], b[N][W], out[N], key[N];
    static int left[N], right[N];
    for (int i = 0; i < N; i++) {
        for (int k = 0; k < W; k++) a[i][k] = b[i][k] = (i * 7 + k * k * 5) % 13;
        left[i] = 2 * i + 1 < N ? 2 * i + 1 : -1, right[i] = 2 * i + 2 < N ? 2 * i + 2 : -1, key[i] = i % 5;
    }
    forest f = {left, right, key};
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        span s = widen((span){i, 2 * i}, i % 4);
        out[i] = is_even(i) + weighed(a[i], W) + s.low * s.high;
    }
#pragma acc parallel loop copyin(f.left[0:N], f.right[0:N], f.key[0:N])
    for (int i = 0; i < N; i++) { // PARALLEL
        sort(b[i], a[i], W);
        reverse(a[i], a[i] + W - 1);
        out[i] += below(&f, i) + *last_of(a[i], 3);
    }
    long check = 0;
    for (int i = 0; i < N; i++) check = (check * 31 + out[i] + a[i][0] * 7 + a[i][5]) % 1000003;
    printf("%ld\n", check);
}
