// Operations of C and Fortran that CUDA does not spell the same way.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

#define ACC2CU_INLINE __host__ __device__ inline

namespace acc2cu {

template <class T> ACC2CU_INLINE T min(T a, T b) { return b < a ? b : a; }
template <class T> ACC2CU_INLINE T max(T a, T b) { return b > a ? b : a; }
template <class T> ACC2CU_INLINE T abs(T a) { return a < 0 ? -a : a; }

// The same value, of which nvcc's optimiser knows nothing. It costs no instruction.
template <class T> ACC2CU_INLINE T opaque(T value) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, double>)
        asm("" : "+d"(value));
    else if constexpr (std::is_same_v<T, float>)
        asm("" : "+f"(value));
    else
        asm("" : "+r"(value));
#endif
    return value;
}

// A conversion that wraps. In an unrolled loop nvcc 13 would let a subscript run on past the wrap.
template <class T> ACC2CU_INLINE T narrow(long value) { return opaque<int>((T)value); }

ACC2CU_INLINE void stop(const char *message, int line) {
#ifdef __CUDA_ARCH__
    printf("acc2cu: error: line %d: %s\n", line, message);
    __trap();
#else
    fprintf(stderr, "acc2cu: error: line %d: %s\n", line, message);
    exit(1);
#endif
}

// A distance between structures, in members of `size` bytes. The launcher works out those of the host's
// arrays before any kernel does.
ACC2CU_INLINE long whole_elements(long bytes, long size) {
#ifdef __CUDA_ARCH__
    if (bytes % size) __trap();
#else
    if (bytes % size) {
        fprintf(stderr,
                "acc2cu: error: a region uses a member of %ld bytes in structures of %ld; pad them to a multiple\n",
                size, bytes);
        exit(1);
    }
#endif
    return bytes / size;
}

// How often a loop runs whose index goes from `first` to `last`, both included.
ACC2CU_INLINE long trips(long first, long last, long step = 1) {
    if (step > 0) return last < first ? 0 : (last - first) / step + 1;
    return step == 0 || last > first ? 0 : (first - last) / -step + 1;
}

// The same for one that stops before `end`, and for one that also starts at zero.
ACC2CU_INLINE long trips_before(long first, long end) { return end > first ? end - first : 0; }
ACC2CU_INLINE long trips(long end) { return trips_before(0, end); }

// For a launcher's own arithmetic on a value that may lie near the end of `long`.
ACC2CU_INLINE __int128 wide(long value) { return value; }

ACC2CU_INLINE long floor_div(long a, long positive) { return a / positive - (a % positive < 0); }

// `(double)(int)value`, in two additions. A sum with 2^52 has no room for a fraction. `trunc` would keep the sign of a
// zero.
ACC2CU_INLINE double whole_part(double value) {
#ifdef __CUDA_ARCH__
    return fma(__dadd_rz(fabs(value), 0x1p52), copysign(1.0, value), -copysign(0x1p52, value));
#else
    return (int)value;
#endif
}

// 1 for a positive zero, 2 for a negative one, and 0 for any other value.
template <class T> ACC2CU_INLINE int zero_sign(T value) { return value != 0 ? 0 : signbit(value) ? 2 : 1; }

// Multiplies in the order that GCC does, so that the last bit agrees with the host's.
template <class T> ACC2CU_INLINE T power(T base, long exponent) {
    unsigned long left = exponent < 0 ? -exponent : exponent;
    T result = left % 2 ? base : T(1);
    while (left /= 2) {
        base = base * base;
        if (left % 2) result = result * base;
    }
    return exponent < 0 ? T(1) / result : result;
}

// `pow` for a constant exponent that is a multiple of a half.
template <class T> ACC2CU_INLINE T small_power(T base, T exponent) {
    const long halves = long(2 * abs(exponent));
    const T whole = power(base, halves / 2), positive = halves % 2 ? whole * sqrt(base) : whole;
    // Zeros, infinities and NaN have rules of their own, and a reciprocal must not inherit an overflow or underflow.
    constexpr T least = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
    if (!(least <= fabs(positive) && fabs(positive) <= 1 / least)) return pow(base, exponent);
    return exponent < 0 ? 1 / positive : positive;
}

template <class T> ACC2CU_INLINE T integer_power(T base, long exponent) {
    return exponent >= 0 || base == 1 || base == -1 ? power(base, abs(exponent)) : 0;
}

template <class T> ACC2CU_INLINE T modulo(T a, T p) {
    // Mostly it wraps a subscript that is in range, and a division is slow.
    if (0 <= a && a < p) return a;
    const T rest = a % p;
    return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}

template <class T> ACC2CU_INLINE T real_modulo(T a, T p) {
    const T rest = fmod(a, p);
    if (rest == 0) return copysign(T(0), p);
    return (rest < 0) != (p < 0) ? rest + p : rest;
}

template <class T> ACC2CU_INLINE T sign(T a, T b) { return b < 0 ? -abs(a) : abs(a); }

// Shifts zeros in: to the left for a positive count, to the right for a negative one.
template <class T> ACC2CU_INLINE T ishft(T value, int count) {
    constexpr int bits = 8 * sizeof(T);
    if (abs(count) >= bits) return 0;
    const unsigned long pattern = (unsigned long)value & ~0UL >> (64 - bits);
    return T(count < 0 ? pattern >> -count : pattern << count);
}

template <class T> ACC2CU_INLINE int set_bits(T value) {
    const unsigned long pattern = (unsigned long)value & ~0UL >> (64 - 8 * sizeof(T));
#ifdef __CUDA_ARCH__
    return __popcll(pattern);
#else
    return __builtin_popcountl(pattern);
#endif
}
template <class T> ACC2CU_INLINE int trailing_zeros(T value) {
    return set_bits(T(~(unsigned long)value & ((unsigned long)value - 1)));
}
template <class T> ACC2CU_INLINE int leading_zeros(T value) {
    for (unsigned distance = 1; distance < 8 * sizeof(T); distance *= 2) value |= value >> distance;
    return set_bits(T(~value));
}

template <class T> ACC2CU_INLINE T ibits(T value, int position, int length) {
    return ishft(value, -position) & ~ishft(T(-1), length);
}

// Rotates the lowest `size` bits to the left.
template <class T> ACC2CU_INLINE T ishftc(T value, int count, int size = 8 * sizeof(T)) {
    const T low = ibits(value, 0, size);
    count = modulo(count, size);
    return (value ^ low) | ibits(T(ishft(low, count) | ishft(low, count - size)), 0, size);
}

// For an infinity or a NaN, Fortran gives `huge(0)` here, and a NaN in the next two.
template <class T> ACC2CU_INLINE int exponent(T value) {
    int power = 0x7fffffff;
    if (isfinite(value)) frexp(value, &power);
    return power;
}

template <class T> ACC2CU_INLINE T fraction(T value) {
    int power;
    return isfinite(value) ? frexp(value, &power) : value - value;
}

template <class T> ACC2CU_INLINE T spacing(T value) {
    const int digits = sizeof(T) == 4 ? 24 : 53, least = sizeof(T) == 4 ? -126 : -1022;
    if (!isfinite(value)) return value - value;
    return ldexp(T(1), value == 0 ? least : max(exponent(value) - digits, least));
}

// The bytes of `value` as a number of `mold`'s type.
template <class From, class To> ACC2CU_INLINE To with_bytes_of(From value, To mold) {
    return memcpy((void *)&mold, &value, sizeof mold), mold;
}

}  // namespace acc2cu
