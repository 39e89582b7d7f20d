// CUDA's functions for device code.
#pragma once

#include <math.h>
#include <stdio.h>

void __syncthreads();
int __syncthreads_count(int holds);
int __shfl_sync(unsigned lanes, int value, int source);
unsigned __ballot_sync(unsigned lanes, int holds);
unsigned __activemask();
void __syncwarp(unsigned lanes = ~0u);
[[noreturn]] void __trap();

inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }
inline int __any_sync(unsigned lanes, int holds) { return __ballot_sync(lanes, holds) != 0; }
inline int __all_sync(unsigned lanes, int holds) { return __ballot_sync(lanes, !holds) == 0; }

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
long long clock64();

#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) (1 / sqrtf(x))
#define sinpi(x) sin(M_PI *(x))
#define cospi(x) cos(M_PI *(x))
#define sinpif(x) (float)sinpi(x)
#define cospif(x) (float)cospi(x)
// glibc declares these names, and does not export them.
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
inline double __dadd_rz(double a, double b) {
    const double sum = a + b, from_b = sum - a, lost = (a - (sum - from_b)) + (b - from_b);
    return lost != 0 && (lost < 0) != (sum < 0) ? nextafter(sum, 0.0) : sum;
}
inline float __fdividef(float a, float b) { return a / b; }

namespace acc2cu::emulator {

// Lets other threads run, for one that may be waiting for them.
void give_way();

// The device's heap. The first gives null if that is full.
void *malloc_in_kernel(size_t bytes);
void free_in_kernel(void *memory);

// In a kernel it has a card's limits.
int print(const char *format, ...) __attribute__((format(printf, 1, 2)));

// As a card's atomic addition sees `value`: a subnormal is zero, unless `target` is in shared memory.
float flushed(float value, const float *target);

// A thread gives way to another only when it says so, so this needs no lock.
template <class T> T replace(T *target, T value) {
    const T old = *target;
    *target = value;
    return old;
}

}  // namespace acc2cu::emulator

#define printf(...) ::acc2cu::emulator::print(__VA_ARGS__)

template <class T> T atomicExch(T *target, T value) { return acc2cu::emulator::replace(target, value); }
template <class T> T atomicAdd(T *target, T value) { return atomicExch<T>(target, *target + value); }
inline float atomicAdd(float *target, float value) {
    using acc2cu::emulator::flushed;
    return atomicExch(target, flushed(flushed(*target, target) + flushed(value, target), target));
}
template <class T> T atomicAnd(T *target, T value) { return atomicExch<T>(target, *target & value); }
template <class T> T atomicOr(T *target, T value) { return atomicExch<T>(target, *target | value); }
template <class T> T atomicXor(T *target, T value) { return atomicExch<T>(target, *target ^ value); }
template <class T> T atomicCAS(T *target, T expected, T value) {
    if (*target != expected) acc2cu::emulator::give_way();
    return atomicExch(target, *target == expected ? value : *target);
}
