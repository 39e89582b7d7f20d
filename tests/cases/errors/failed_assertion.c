// stops: values[i] >= 0
#include <assert.h>

int main(void)
{
    int values[100] = {[70] = -1}, sum = 0;
#pragma acc kernels
    for (int i = 0; i < 100; i++) {
        assert(values[i] >= 0);
        sum += values[i];
    }
    return sum + 1;
}
