/* A Gaussian kernel between two sets of points: a matrix product's loops, with a distance in place of the product. */
#include <math.h>
#include "../bench.h"

static float squared_distance(const float *p, const float *q, int features) {
    float sum = 0;
    for (int k = 0; k < features; k++) {
        float difference = p[k] - q[k];
        sum += difference * difference;
    }
    return sum;
}

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, 4000), reps = argument(argc, argv, 2, 10), features = 300;
    float *x = malloc(n * features * sizeof *x), *y = malloc(n * features * sizeof *y);
    float *similarity = malloc((size_t)n * n * sizeof *similarity), gamma = 4.0f / features;
    double start = 0, seconds, total = 0;
    for (int i = 0; i < n * features; i++) x[i] = uniform(i), y[i] = uniform(i + 1);

#pragma acc data copyin(x[0:n * features], y[0:n * features]) copyout(similarity[0:n * n])
    {
        for (int rep = 0; rep <= reps; rep++) {
            if (rep == 1) start = now();
#pragma acc kernels
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    similarity[i * n + j] =
                        expf(-gamma * squared_distance(&x[i * features], &y[j * features], features));
        }
        seconds = now() - start;
    }
    for (int i = 0; i < n * n; i++) total += similarity[i];
    report("affinity", seconds, reps, total);
}
