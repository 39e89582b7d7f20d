// Complex numbers with the layout of C's and Fortran's.
#pragma once

#include "intrinsics.h"

namespace acc2cu {

template <class T> struct Complex {
    T re, im;

    Complex() = default;
    ACC2CU_INLINE Complex(T re, T im = 0) : re(re), im(im) {}
    template <class U> ACC2CU_INLINE explicit Complex(Complex<U> other) : re(other.re), im(other.im) {}

    friend ACC2CU_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
    friend ACC2CU_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    friend ACC2CU_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
    friend ACC2CU_INLINE Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    // Smith's division, which does not overflow where the quotient fits.
    friend ACC2CU_INLINE Complex operator/(Complex a, Complex b) {
        if (fabs(b.re) < fabs(b.im)) {
            const T ratio = b.re / b.im, scale = b.re * ratio + b.im;
            return {(a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale};
        }
        const T ratio = b.im / b.re, scale = b.im * ratio + b.re;
        return {(a.im * ratio + a.re) / scale, (a.im - a.re * ratio) / scale};
    }
    friend ACC2CU_INLINE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
    friend ACC2CU_INLINE bool operator!=(Complex a, Complex b) { return !(a == b); }
    ACC2CU_INLINE void operator+=(Complex b) { *this = *this + b; }
    ACC2CU_INLINE void operator-=(Complex b) { *this = *this - b; }
    ACC2CU_INLINE void operator*=(Complex b) { *this = *this * b; }
    ACC2CU_INLINE void operator/=(Complex b) { *this = *this / b; }
};

template <class T> ACC2CU_INLINE Complex<T> complex(T re, T im) { return {re, im}; }
template <class T> ACC2CU_INLINE T real(Complex<T> z) { return z.re; }
template <class T> ACC2CU_INLINE T imag(Complex<T> z) { return z.im; }
template <class T> ACC2CU_INLINE Complex<T> conj(Complex<T> z) { return {z.re, -z.im}; }
template <class T> ACC2CU_INLINE T modulus(Complex<T> z) { return hypot(z.re, z.im); }

template <class T> ACC2CU_INLINE Complex<T> complex_exp(Complex<T> z) {
    const T length = exp(z.re);
    return {length * cos(z.im), length * sin(z.im)};
}

}  // namespace acc2cu
