// A scalar that a region has changed on the device chooses among pointer members.
#include <stdio.h>

int main(void)
{
    static float store[4][3];
    struct {
        float *row;
    } a[4] = {{store[0]}, {store[1]}, {store[2]}, {store[3]}};
    int at = 1;
#pragma acc data copy(at)
    {
#pragma acc kernels
        at = at + 2;
#pragma acc kernels
        for (int i = 0; i < 3; i++) a[at].row[i] = 9;
    }
#pragma acc data copy(a[at].row[0 : 3])
#pragma acc parallel loop present(a[at].row[0 : 3])
    for (int i = 0; i < 3; i++) a[at].row[i] += i;
    for (int k = 0; k < 4; k++) printf("%.1f %.1f\n", store[k][0], store[k][2]);
    return 0;
}
