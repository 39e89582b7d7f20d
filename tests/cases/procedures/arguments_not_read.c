// A function reads an argument only under a condition, so its elements need not be on the device. The call must not load them.
#include <stdio.h>

static int either(int value, int is_fixed) { return is_fixed ? 1 : value; }

static void fill(int *row, const int *from, int is_fixed) {
    for (int k = 0; k < 4; k++) row[k] = either(from[k], is_fixed);
}

static void work(int n, int is_fixed) {
    static int a[300], b[300], rows[300][4], from[300][4];
    for (int i = 0; i < n; i++) a[i] = from[i][2] = i;
#pragma acc kernels
    for (int i = 0; i < n; i++) { // PARALLEL
        b[i] = either(a[i], is_fixed);
        fill(rows[i], from[i], is_fixed);
    }
    printf("%d %d\n", b[n - 1], rows[n - 1][2]);
}

int main(void) {
    work(300, 1);
    work(300, 0);
}
