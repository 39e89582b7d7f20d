#include <openacc.h>
#include <stdio.h>

struct field { int n; double *values; };

int main(void)
{
    double store[8] = {1, 2, 3}, seen[2], absent[2];
    struct field f = {8, store};
    void *address;
#pragma acc data copyin(f.values[0:f.n])
    {
#pragma acc host_data use_device(f.values)
#pragma acc host_data use_device(f.values) if_present
        acc_memcpy_from_device(seen, f.values + 1, sizeof seen);
#pragma acc host_data use_device(absent) if_present
        address = absent;
    }
    printf("%g %g %d %d\n", seen[0], seen[1], f.values == store, address == absent);
}
