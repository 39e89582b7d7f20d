static void NAME(int n, TYPE *values)
{
#pragma acc kernels
    for (int i = 0; i < n; i++) values[i] = values[i] / 2 + i;
}
