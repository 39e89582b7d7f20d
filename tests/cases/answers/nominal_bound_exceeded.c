// Only a parameter's bound tells how much to move, and the caller's array is longer.
#include <stdio.h>
static void count(int counts[4], const int *kind, int n) {
#pragma acc kernels
    for (int i = 0; i < n; i++) counts[kind[i]]++;
}
int main(void) {
    int counts[8] = {0}, kind[] = {0, 3, 7};
    count(counts, kind, 3);
    printf("%d\n", counts[7]);
}
