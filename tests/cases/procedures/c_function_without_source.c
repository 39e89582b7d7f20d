// stops: through a pointer
#include <stdio.h>
#include <stdlib.h>

static int next(int x) { return x + 1; }

int main(int argc, char **argv) {
    int (*pick)(int) = argc > 5 ? next : putchar, out[8];
#pragma acc parallel loop
    for (int i = 0; i < 8; i++) out[i] = pick(i);
    return out[1] + !argv;
}
