/* A second-order recursive filter over many traces, each of which is contiguous in memory. */
#include "../bench.h"

int main(int argc, char **argv) {
    int traces = argument(argc, argv, 1, 30000), reps = argument(argc, argv, 2, 10), samples = 1000;
    size_t cells = (size_t)traces * samples;
    float *raw = malloc(cells * sizeof *raw), *smooth = malloc(cells * sizeof *smooth);
    const float b0 = 0.0675f, b1 = 0.135f, b2 = 0.0675f, a1 = -1.143f, a2 = 0.4128f;
    double start = 0, seconds, total = 0;
    for (size_t i = 0; i < cells; i++) raw[i] = uniform(i);

#pragma acc data copyin(raw[0:cells]) copyout(smooth[0:cells])
    {
        for (int rep = 0; rep <= reps; rep++) {
            if (rep == 1) start = now();
#pragma acc parallel loop
            for (int trace = 0; trace < traces; trace++) {
                const float *in = raw + (size_t)trace * samples;
                float *out = smooth + (size_t)trace * samples, z1 = 0, z2 = 0;
                for (int t = 0; t < samples; t++) {
                    float y = b0 * in[t] + z1;
                    z1 = b1 * in[t] - a1 * y + z2;
                    z2 = b2 * in[t] - a2 * y;
                    out[t] = y;
                }
            }
        }
        seconds = now() - start;
    }
    for (size_t i = 0; i < cells; i++) total += (double)smooth[i] * smooth[i];
    report("filter", seconds, reps, total);
}
