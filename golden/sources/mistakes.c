void gradient(int n, const float *restrict height, float *restrict slope, float *restrict out)
{
    float steepest = 0;
#pragma acc parallel loop vector(2048) copyin(height[0:n]) copyout(slope[0:n])
    for (int i = 0; i < n; i++) {
        slope[i] += height[i + 1] - height[i];
        steepest = slope[i] > steepest ? slope[i] : steepest;
    }
    *out = steepest;
}
