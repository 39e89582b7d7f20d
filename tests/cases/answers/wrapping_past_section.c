// A counter that wraps has no bounds that the analysis can find, and it runs past the section of a pointer.
#include <stdint.h>
#include <stdio.h>

static void fill(int *a) {
#pragma acc data copy(a[0:19])
    {
#pragma acc kernels
        for (uint16_t i = 31; i != (uint16_t)-1; i--) a[i] = 1;
    }
}

int main(void) {
    int a[37] = {0};
    fill(a);
    printf("%d\n", a[31]);
}
