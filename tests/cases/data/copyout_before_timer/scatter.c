#include <stdio.h>
#include <stdlib.h>

static void mark(const char *what) { fprintf(stderr, "%s\n", what); }

int main(void) {
    int n = 30, *out = calloc(n, sizeof *out), sum = 0;
#pragma acc data copyout(out[0:n])
    {
        mark("start");
#pragma acc parallel loop
        for (int i = 0; i < n; i++) {
            if (i * i % 7 == 1) out[i] = 1;
            if (i * i % 7 == 2) out[i] = 2;
        }
        mark("stop");
    }
    for (int i = 0; i < n; i++) sum += out[i];
    printf("%d\n", sum);
}
