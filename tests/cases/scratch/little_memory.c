// With little free memory, a workspace holds the arrays of fewer blocks. On a card this would starve other cases.
// needs: emulator
#include <openacc.h>
#include <stdio.h>

#define ROWS 2000

int main(void)
{
    static double sums[ROWS];
    int length = 600;
    // All rows at once would take 9.6 MB.
    if (!acc_malloc(acc_get_property(0, acc_device_nvidia, acc_property_free_memory) - (6 << 20))) return 1;
#pragma acc parallel loop gang vector copyout(sums)
    for (int i = 0; i < ROWS; i++) {
        double work[length], sum = 0;
        work[0] = i;
        for (int k = 1; k < length; k++) work[k] = ((int)work[k - 1] * 3 + k) % 101;
        for (int k = length - 1; k >= 0; k--) sum = work[k] - sum;
        sums[i] = sum;
    }
    double total = 0;
    for (int i = 0; i < ROWS; i++) total += sums[i] * (i % 5);
    printf("%.1f\n", total);
    return 0;
}
