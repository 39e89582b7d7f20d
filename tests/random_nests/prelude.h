#include <stdio.h>
#include <stdlib.h>

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define HELPERS(kind, T)                                                          \
    static void fill_##kind(T *values, int count, int seed, int range) {          \
        for (int at = 0; at < count; at++) values[at] = (at * (at % 13 + seed) + at / 7) % range; \
    }                                                                             \
    static void show_##kind(T *values, int count) {                               \
        long sum = 0;                                                             \
        for (int at = 0; at < count; at++) sum += (at + 1L) * (long)values[at];   \
        printf("%ld\n", sum);                                                     \
    }
HELPERS(integers, int)
HELPERS(reals, double)

