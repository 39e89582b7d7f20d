#include <stdio.h>

#pragma acc routine seq
static int on_device(int x) { return 100 + x; }
#pragma acc routine seq bind(on_device)
static int chosen(int x) { return x; }

int main(void)
{
    int fresh[10], table[4][6], gangs = 0;
    for (int i = 0; i < 10; i++) fresh[i] = -1;
#pragma acc parallel loop copyout(zero: fresh[0:10])
    for (int i = 2; i < 5; i++) fresh[i] += chosen(i);
#pragma acc parallel num_gangs(5) reduction(+ : gangs)
    gangs += 1;
#pragma acc parallel num_gangs(3, 2)
#pragma acc loop gang(dim: 2)
    for (int i = 0; i < 4; i++)
#pragma acc loop gang(dim: 1)
        for (int j = 0; j < 6; j++) table[i][j] = i * j; // PARALLEL
    printf("%d %d %d %d %d\n", fresh[0], fresh[4], fresh[9], gangs, table[3][5]);
}
