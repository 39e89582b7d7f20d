// The analysis cannot follow the condition, and the loop runs past the section of a pointer.
#include <stdio.h>

static void fill(int *a, int n) {
#pragma acc data copy(a[0:20])
    {
#pragma acc kernels
        for (int i = 0; i < n; i++)
            if (1 / (i % 9 + 1) != 1) a[i] = 1;
    }
}

int main(void) {
    int a[37] = {0};
    fill(a, 37);
    printf("%d\n", a[31]);
}
