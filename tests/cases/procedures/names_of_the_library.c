// The program's names are those of the C library, of CUDA, and of what a launcher and a kernel declare.
#include <stdio.h>

typedef struct { float x, y, z, w; } float3;
struct tile { struct tile *tile; int part; };

static int gamma(int n) { return n < 2 ? 1 : n * gamma(n - 1); }
static int min(int a, int b) { return a > b ? min(b, a) : a; }
static float norm(float3 v, int depth) { return depth ? norm(v, depth - 1) + v.w : v.x + v.y + v.z; }
static int parts(const struct tile *tile) { return tile ? tile->part + parts(tile->tile) : 0; }
static int twice(int n) { int gamma = n; return gamma + gamma; }

int main(void) {
    enum { N = 40 };
    static int grid[N], block[N], site[N], grid_data[N];
    int region = 3, lanes = 2, merged = 0, partials = 0, other = 0, Offset = 1;
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        float3 v = {i, 1, 2, 3};
        struct tile inner = {NULL, i}, tile = {&inner, lanes};
        grid[i] = gamma(i % 5) + twice(region);
        block[i] = min(i, 7) + norm(v, Offset);
        site[i] = parts(&tile);
        grid_data[i] = grid[i] + 1;
        merged += grid[i], partials += block[i], other += site[i];
    }
    printf("%d %d %d %d\n", merged, partials, other, grid_data[N - 1]);
}
