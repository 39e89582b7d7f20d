// The kernel borrows an element of `a` that is also on the device as `*p`, which is shorter than a word.
// stops: than its section holds
#include <stdio.h>

static void work(int n, unsigned char a[2], unsigned char *p) {
#pragma acc serial
    {
        *p = 89;
        int i = -1;
        while (i < n - 1) {
            i = i + 1;
            a[i] = i % 50;
        }
    }
}

int main(void) {
    unsigned char a[304] = {0};
    work(300, a, &a[177]);
    printf("%d\n", a[177]);
}
