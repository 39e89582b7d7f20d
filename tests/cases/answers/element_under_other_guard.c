// A flag in memory chooses between adding to one element and overwriting them all.
#include <stdio.h>

static void work(int wanted) {
    int a[100] = {0}, flag[1] = {wanted};
#pragma acc kernels
    for (int i = 0; i < 100; i++) {
        if (flag[0] > 0) a[40] += i;
        else a[i] = 3;
    }
    printf("%d %d\n", a[40], a[41]);
}

int main(void) {
    work(1);
    work(0);
}
