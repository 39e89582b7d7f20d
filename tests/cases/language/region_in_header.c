#include <stdio.h>

#define NAME halve_integers
#define TYPE int
#include "region_in_header.h"
#undef NAME
#undef TYPE
#define NAME halve_reals
#define TYPE double
#include "region_in_header.h"

#define FILL(array, value) _Pragma("acc kernels") for (int i = 0; i < 20; i++) array[i] = value

int main(void)
{
    int whole[20];
    double real[20];
    FILL(whole, 7);
    FILL(real, 7);
    halve_integers(20, whole);
    halve_reals(20, real);
    printf("%d %g\n", whole[19], real[19]);
}
