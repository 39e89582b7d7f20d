// refused: target
// flags: -fopenmp
int main(void)
{
    int a[9];
#pragma acc kernels
    for (int i = 0; i < 9; i++) a[i] = i;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 9; i++) a[i] += i;
    return a[0];
}
