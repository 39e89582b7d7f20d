// Each common mistake in a clause gives the serial answer and a warning.
// warns: short_read
// warns: read_first
// warns: bordered
// warns: total
// warns: scratch
// warns: chain
// warns: 1024
#include <stdio.h>

#define N 300

int main(void)
{
    static int short_read[N + 1], read_first[N], bordered[N], chain[N], scratch[4];
    long total = 5;
    for (int i = 0; i < N; i++)
        short_read[i + 1] = read_first[i] = bordered[i] = chain[i] = i % 17;

#pragma acc parallel loop copyin(short_read[0:N]) copyout(read_first[0:N]) vector(4096)
    for (int i = 0; i < N; i++) // PARALLEL
        read_first[i] += short_read[i + 1];
#pragma acc parallel loop copyout(bordered[0:N])
    for (int i = 1; i < N - 1; i++) { // PARALLEL
        for (int k = 0; k < 4; k++)
            scratch[k] = i * k;
        bordered[i] = scratch[i % 4];
        total += bordered[i];
    }
#pragma acc parallel loop
    for (int i = 1; i < N; i++) // SEQUENTIAL
        chain[i] = (3 * chain[i - 1] + chain[i]) % 101;

    for (int i = 0; i < N; i++)
        total += (i + 1L) * (read_first[i] + 2 * bordered[i] + 3 * chain[i]);
    printf("%ld\n", total);
}
