double mean(int count, const double *values)
{
    double sum = 0;
#pragma acc kernels
    for (int i = 0; i < count; i++) sum += values[i];
    return sum / count;
}
