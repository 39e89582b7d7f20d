// Indivisible updates of device or shared memory. Each returns the old value.
#pragma once

#include <string.h>

#include "complex_number.h"

namespace acc2cu {

template <int bytes> struct Word;
template <> struct Word<4> {
    using type = unsigned;
};
template <> struct Word<8> {
    using type = unsigned long long;
};
template <class T> using Bits = typename Word<sizeof(T)>::type;

// Keeps an operand from deciding a template's type.
template <class T> struct Same {
    using type = T;
};
template <class T> struct Same<volatile T> {
    using type = T;
};
template <class T> using Like = typename Same<T>::type;

template <class To, class From> __device__ To same_bits(From from) {
    To to;
    memcpy((void *)&to, &from, sizeof to);
    return to;
}

template <class T> __device__ unsigned long bits(T value) { return same_bits<Bits<T>>(value); }

// The card's atomics fault on a thread's own variable, which a caller may pass to a procedure that uses `atomic`.
template <class T> __device__ bool is_private(T &target) {
#ifdef __CUDA_ARCH__
    return __isLocal((const void *)&target);
#else
    return (void)target, false;
#endif
}
template <class T> __device__ Like<T> replace(T &target, Like<T> value) {
    const Like<T> old = target;
    target = value;
    return old;
}

template <class T> __device__ Like<T> atomic_compare_and_swap(T &target, Like<T> expected, Like<T> value) {
    if (is_private(target)) return replace(target, bits(target) == bits(expected) ? value : target);
    return same_bits<Like<T>>(atomicCAS((Bits<T> *)&target, same_bits<Bits<T>>(expected), same_bits<Bits<T>>(value)));
}
template <class T> __device__ Like<T> atomic_exchange(T &target, Like<T> value) {
    if (is_private(target)) return replace(target, value);
    return same_bits<Like<T>>(atomicExch((Bits<T> *)&target, same_bits<Bits<T>>(value)));
}

// For the updates that the hardware lacks.
template <class T, class Change> __device__ Like<T> atomic_change(T &target, Change change) {
    Bits<T> seen = *(volatile Bits<T> *)&target, expected;
    do {
        expected = seen;
        const Bits<T> wanted = same_bits<Bits<T>>((Like<T>)change(same_bits<Like<T>>(expected)));
        if (wanted == expected) break;
        seen = atomicCAS((Bits<T> *)&target, expected, wanted);
    } while (seen != expected);
    return same_bits<Like<T>>(expected);
}

template <class T> __device__ Like<T> atomic_add(T &target, Like<T> value) {
    if (is_private(target)) return replace(target, target + value);
    // In global memory the card's own `float` addition takes subnormals for zero. A term of at least this size leaves
    // no trace of one, and cancels to none.
    if constexpr (Like<T>(0.5) != 0 && sizeof(T) == sizeof(float))
        if (fabsf(value) < 0x1p-100f) return atomic_change(target, [=](float old) { return old + value; });
    if constexpr (Like<T>(0.5) != 0)
        return atomicAdd((Like<T> *)&target, value);
    else
        return atomicAdd((Bits<T> *)&target, (Bits<T>)value);
}
template <class T> __device__ Complex<T> atomic_add(Complex<T> &target, Like<Complex<T>> value) {
    return {atomic_add(target.re, value.re), atomic_add(target.im, value.im)};
}
template <class T> __device__ Like<T> atomic_subtract(T &target, Like<T> value) { return atomic_add(target, -value); }
template <class T> __device__ Like<T> atomic_multiply(T &target, Like<T> value) {
    return atomic_change(target, [=](Like<T> old) { return old * value; });
}
template <class T> __device__ Like<T> atomic_min(T &target, Like<T> value) {
    return atomic_change(target, [=](Like<T> old) { return min(old, value); });
}
template <class T> __device__ Like<T> atomic_max(T &target, Like<T> value) {
    return atomic_change(target, [=](Like<T> old) { return max(old, value); });
}
template <class T> __device__ Like<T> atomic_fmin(T &target, Like<T> value) {
    return atomic_change(target, [=](Like<T> old) { return ::fmin(old, value); });
}
template <class T> __device__ Like<T> atomic_fmax(T &target, Like<T> value) {
    return atomic_change(target, [=](Like<T> old) { return ::fmax(old, value); });
}
template <class T> __device__ Like<T> atomic_and(T &target, Like<T> value) {
    return atomicAnd((Bits<T> *)&target, (Bits<T>)value);
}
template <class T> __device__ Like<T> atomic_or(T &target, Like<T> value) {
    return atomicOr((Bits<T> *)&target, (Bits<T>)value);
}
template <class T> __device__ Like<T> atomic_xor(T &target, Like<T> value) {
    return atomicXor((Bits<T> *)&target, (Bits<T>)value);
}

// Count up to `most` or down from it, and then start again.
template <class T> __device__ Like<T> atomic_increment(T &target, Like<T> most) {
    return atomic_change(target, [=](Like<T> old) { return (Bits<T>)old >= (Bits<T>)most ? 0 : old + 1; });
}
template <class T> __device__ Like<T> atomic_decrement(T &target, Like<T> most) {
    return atomic_change(target,
                         [=](Like<T> old) { return old == 0 || (Bits<T>)old > (Bits<T>)most ? most : old - 1; });
}

}  // namespace acc2cu
