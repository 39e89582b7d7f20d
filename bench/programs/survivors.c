/* Moves particles, keeps in order those that are still in the box, and weighs the rest. PGI's directives. */
#include "../bench.h"

typedef struct {
    float x, speed, weight;
    int id;
} Particle;

int main(int argc, char **argv) {
    int n = argument(argc, argv, 1, 1 << 24), reps = argument(argc, argv, 2, 10), alive = 0;
    Particle *before = malloc(n * sizeof *before), *after = calloc(n, sizeof *after);
    const float dt = 0.5f;
    double start = 0, seconds, escaped = 0, total = 0;
    for (int i = 0; i < n; i++) before[i] = (Particle){uniform(i), uniform(i + 1) - 0.5, 1 + i % 3, i};

#pragma acc data region copyin(before[0:n - 1]) copy(after[0:n - 1])
    {
        for (int rep = 0; rep <= reps; rep++) {
            if (rep == 1) start = now();
            alive = 0;
            escaped = 0;
#pragma acc region
            for (int i = 0; i < n; i++) {
                float x = before[i].x + dt * before[i].speed;
                if (x < 0 || x >= 1) {
                    escaped += before[i].weight;
                    continue;
                }
                after[alive] = before[i];
                after[alive].x = x;
                alive++;
            }
        }
        seconds = now() - start;
    }
    for (int i = 0; i < alive; i++) total += (double)after[i].x * ((after[i].id - i) % 7);
    report("survivors", seconds, reps, total + escaped);
}
