#include <accelmath.h>
#include <stdio.h>

int main(void)
{
    float a[20], b[20];
    for (int i = 0; i < 20; i++) a[i] = b[i] = 0;
#pragma acc data region local(a[0:19], b[0:19])
    {
        for (int i = 0; i < 20; i++) a[i] = i * i;
#pragma acc region update device(a[0:19]) update host(b[0:19])
        for (int i = 0; i < 20; i++) b[i] = sqrtf(a[i]); // PARALLEL
        printf("%g\n", b[19]);
        a[3] = 100;
#pragma acc region for updatein(a[3:3]) updateout(b) vector(32)
        for (int i = 0; i < 20; i++) b[i] += a[i]; // PARALLEL
        printf("%g\n", b[3]);
    }
}
