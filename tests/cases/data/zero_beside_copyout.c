// One clause zeroes the array and another copies it out, so the host's values must not be sent.
#include <stdio.h>

int main(void) {
    int b[4] = {7, 7, 7, 7};
#pragma acc data create(zero: b) copyout(b)
#pragma acc parallel loop
    for (int i = 0; i < 4; i++) b[i] += i;
    printf("%d %d\n", b[0], b[3]);
}
