// Updates that the card has no instruction for, and a queue that threads append to.
#include <stdio.h>

int main(void)
{
    unsigned mask[3] = {1, 1, 1};
    double halved[2] = {1 << 20, 1 << 21};
    int length = 0, queue[300], flag[1] = {0};
    long sum = 0;
#pragma acc parallel loop copy(length)
    for (int i = 0; i < 300; i++) { // PARALLEL
        if (i < 30) {
#pragma acc atomic update
            mask[i % 3] <<= 1;
#pragma acc atomic
            halved[i % 2] = halved[i % 2] / 2;
        }
        if (i % 7 == 0) {
            int slot;
#pragma acc atomic capture
            slot = length++;
            queue[slot] = i;
#pragma acc atomic write
            flag[0] = 9;
        }
    }
    for (int i = 0; i < length; i++) sum += queue[i];
    printf("%u %g %g %d %ld %d\n", mask[2], halved[0], halved[1], length, sum, flag[0]);
}
