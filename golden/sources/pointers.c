// Plain pointers may overlap, and the offset may make the loop a recurrence.
void shift(int n, int offset, double *to, const double *from)
{
#pragma acc kernels
    for (int i = 0; i < n; i++)
        to[i] = to[i + offset] + from[i];
}
