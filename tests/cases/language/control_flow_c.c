// Every kind of jump inside a region: switch with fallthrough, goto both ways, do-while, early returns.
#include <stdio.h>

#define N 211
#define SWAP(a, b) do { int held = a; a = b; b = held; } while (0)
#define LARGER(a, b) ({ __typeof__(a) x_ = (a), y_ = (b); x_ > y_ ? x_ : y_; })

static int collatz_steps(unsigned n)
{
    int steps = 0;
again:
    if (n == 1)
        return steps;
    n = n % 2 ? 3 * n + 1 : n / 2;
    steps++;
    goto again;
}

static int first_divisor(int n)
{
    for (int d = 2; d * d <= n; d++)
        if (n % d == 0)
            return d;
    return n;
}

int main(void)
{
    static int out[N], copied[N];
    int k = 0;
#pragma acc kernels
    {
        for (int i = 0; i < N; i++) { // PARALLEL
            int v = 0, w = i;
            switch (i % 7) {
            case 0:
                v += 100;
            case 1:
            case 2:
                v += 10;
                break;
            default:
                v = -1;
            case 5:
                if (i % 2)
                    continue;
                v *= 3;
            }
            do
                v += w % 10;
            while ((w /= 10) > 0);
            for (int a = 0; a < 5; a++)
                for (int b = 0; b < 5; b++)
                    if (a * b == i % 13)
                        goto found;
            v += 1000;
        found:
            SWAP(v, w);
            out[i] = LARGER(w, collatz_steps(i + 1)) + first_divisor(i + 2) + (i > 3 && w++ > 4) + w;
        }
        while (k < N) { // PARALLEL
            copied[k] = out[N - 1 - k];
            k++;
        }
    }
    long check = k;
    for (int i = 0; i < N; i++)
        check += (i + 1L) * (out[i] + 3 * copied[i]);
    printf("%ld\n", check);
}
