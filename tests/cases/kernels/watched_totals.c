// The host takes a total as soon as it is stored, so it must tell a stored one from none and from an earlier one.
#include <stdio.h>

enum { N = 5000 };
static unsigned values[N];

int main(void)
{
    unsigned long check = 0;
    values[N / 2] = 0xa5a5a5a5;
#pragma acc data copyin(values)
    for (unsigned round = 0; round < 60; round++) {
        unsigned bits = round % 2, again = 0;
        unsigned char byte = 0;
#pragma acc kernels
        for (int at = 0; at < N; at++) bits ^= values[at], byte |= values[at]; // PARALLEL
#pragma acc kernels
        for (unsigned pass = 1; pass < 4; pass++) {
            again = again * again + round;
            for (int at = 0; at < N; at++) again += values[at] % (at + pass) + pass; // PARALLEL
        }
        check = check * 31 + bits + byte + again;
    }
    printf("%lu\n", check);
#pragma acc kernels
    {
        printf("on the device\n");
        for (int at = 0; at < N; at++) check += at;
    }
    printf("then %lu on the host\n", check);
}
