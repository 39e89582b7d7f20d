// Loops whose tests have several bounds, or an offset, are still counted.
#include <stdio.h>

int main(int count, char **words) {
    int n = 22 + count, g = 4 * count, a[23][23] = {{0}}, b[23] = {0}, last = 0, sum = 0;
    long far = 1000;
#pragma acc kernels
    {
        for (int ii = 0; ii < n; ii += 4)  // PARALLEL
            for (int i = ii; i < ii + 4 && i < n; i++)
                for (int j = 0; n > j && j <= far && j <= i; j++) a[i][j] += i - j + 1;
        for (int i = 0; i + 1 < n; i++) b[i] += a[i + 1][i];             // PARALLEL
        for (int i = 0; g + i < n; i += 8) b[i] += g;                    // PARALLEL
        for (int i = n - 1; i - g >= 0 && i > 6; i--) b[i] += a[i][i - g];  // PARALLEL
        for (int i = 0; i < 0 && i < 5 / (count - 1); i++) b[i] = 0;
        for (last = 2; last - 2 < g && last <= n; last++) b[last] *= 2;  // PARALLEL
    }
    for (int i = 0; i < n; i++) sum += b[i] * (i + 1) + a[i][i / 2];
    printf("%d %d\n", sum, last);
}
