#include <stdio.h>
#include <stdlib.h>

struct cell { int count; float *weights; };

int main(void)
{
    struct cell cells[6];
    float sums[6];
    for (int i = 0; i < 6; i++) {
        cells[i] = (struct cell){40, malloc(40 * sizeof(float))};
        for (int j = 0; j < 40; j++) cells[i].weights[j] = i * j;
    }
#pragma acc enter data copyin(cells[0:6])
    for (int i = 0; i < 6; i++) {
#pragma acc enter data copyin(cells[i].weights[0:cells[i].count])
    }
#pragma acc parallel loop present(cells)
    for (int i = 0; i < 6; i++) { // PARALLEL
        float sum = 0;
        for (int j = 0; j < cells[i].count; j++) sum += cells[i].weights[j]++;
        sums[i] = sum;
    }
    for (int i = 0; i < 6; i++) {
#pragma acc exit data copyout(cells[i].weights[0:cells[i].count])
        printf("%g %g\n", sums[i], cells[i].weights[39]);
    }
#pragma acc exit data delete(cells[0:6])
}
