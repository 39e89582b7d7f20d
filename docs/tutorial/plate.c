#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 64;
    float (*now)[n] = calloc(n, sizeof *now), (*next)[n] = calloc(n, sizeof *next);
    for (int j = 0; j < n; j++) now[0][j] = 100;

    for (int step = 1; step <= 100; step++) {
        { // One sweep.
            for (int i = 1; i < n - 1; i++)
                for (int j = 1; j < n - 1; j++)
                    next[i][j] = (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 4;
            for (int i = 1; i < n - 1; i++)
                for (int j = 1; j < n - 1; j++) now[i][j] = next[i][j];
        }
        if (step % 50 == 0) {
            printf("step %d: %.3f degrees\n", step, now[5][n / 2]);
        }
    }
}
