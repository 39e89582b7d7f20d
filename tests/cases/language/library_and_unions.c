// Less common C: unions of numbers, type-generic maths, functions with two results, strings, and counting down.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <tgmath.h>

#define ZEROS(x) _Generic((x), unsigned: __builtin_clz, default: __builtin_clzll)(x)
#define DIGITS(x) _Generic((x), float: 24, double: 53, default: 0)

typedef union { struct { double x, y, z; }; double v[3]; } vector;
typedef struct { vector at, force; } atom;
enum { N = 40 };

static float halved_exponent(float x) {
    union { float real; uint32_t bits; } both = {x};
    both.bits = 0x5f3759df - (both.bits >> 1);
    return both.real;
}

static double of_bits(uint64_t bits) {
    double x;
    return memcpy(&x, &bits, sizeof x), x;
}

static int code(char letter) {
    static const char letters[] = "ACGT";
    static const int weights[] = {[3] = 7, [1] = 2};
    for (int at = 0; letters[at]; at++)
        if (letters[at] == letter) return at + weights[at];
    return -1;
}

static void shift(int n, float row[restrict static n], int by) {
    memmove(row + (by > 0), row + (by < 0), (n - 1) * sizeof *row);
}

int main(void) {
    atom atoms[N] = {0};
    double real[N];
    int whole[N], left = N, up = -1;
#pragma acc kernels
    {
        for (size_t i = N; i-- > 0;) atoms[i].at = (vector){{i, 2 * i, 1}};  // PARALLEL
        while (left--) {  // PARALLEL
            for (int d = 3; --d >= 0;) atoms[left].force.v[d] = atoms[left].at.v[2 - d] + atoms[left].at.y;
        }
        while (++up < N) {  // PARALLEL
            double part, sine, cosine;
            sincos(0, &sine, &cosine);
            real[up] = modf(up * -1.375, &part) + 2 * part + frexp(up * 3.5, &whole[up]) + cosine + sine;
            real[up] += halved_exponent(up + 1) + of_bits(0x3ffULL << 52 | (uint64_t)up << 40) + sqrt(up + 0.f) + sqrt(up);
        }
    }
#pragma acc parallel loop
    for (unsigned i = 0; i < N; i++) {  // PARALLEL
        int seen[5], k = 5;
        float row[4] = {1, 2, 3, i};
        memset(seen, -1, sizeof seen);
        seen[i % 5] = code("GATTACAN"[i % 8]);
        while (k--)
            if (seen[k] > 1) break;
        shift(4, row, i % 2 ? 1 : -1);
        whole[i] += 10 * k + row[1] + row[3] + ZEROS(i + 1) + ZEROS(i + 1UL) + __builtin_ctz(i + 1) + DIGITS(row[0]) + DIGITS(i);
        whole[i] += isnormal(i * 1e-309) + (fpclassify(i * 1e-309) == FP_SUBNORMAL) * 2 + isgreater(real[i], 3);
    }
    for (int i = 0; i < N; i++) printf("%g %.17g %d\n", atoms[i].force.x + atoms[i].force.z, real[i], whole[i]);
    printf("%d %d\n", left, up);
}
