// A running total shares its loop with a minimum and the place of that minimum.
#include <stdio.h>

int main(void)
{
    static int running[700];
    int total = 0, least = 1000, at = -1;
#pragma acc kernels
    for (int i = 0; i < 700; i++) {
        total += i % 9;
        running[i] = total;
        if ((i * 37 + 5) % 211 < least) {
            least = (i * 37 + 5) % 211;
            at = i;
        }
    }
    printf("%d %d %d %d\n", running[333], total, least, at);
}
