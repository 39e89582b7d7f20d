// The program frees arrays that are still on the device, and new ones get their addresses.
#include <stdio.h>
#include <stdlib.h>

static int *filled(int n, int value) {
    int *a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = value + i;
    return a;
}

static int total(const int *a, int n) {
    int sum = 0;
#pragma acc parallel loop reduction(+:sum)
    for (int i = 0; i < n; i++) sum += a[i];
    return sum;
}

int main(void) {
    for (int round = 0; round < 4; round++) {
        int n = 100 + round % 2, *a = filled(n, round);
#pragma acc enter data copyin(a[round / 2:n - round / 2])
        printf("%d\n", total(a + round / 2, n - round / 2));
        free(a);
        a = filled(n, 50);
        printf("%d\n", total(a, n));
        free(a);
    }
    int *a = filled(100, 1), *after = filled(100, 2);
#pragma acc enter data copyin(a[0:100])
    int *longer = realloc(a, 100000 * sizeof *a), *b = filled(100, 3);
    printf("%d %d %d\n", total(longer, 100), total(after, 100), total(b, 100));
}
