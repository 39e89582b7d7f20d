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
// With a real operand, as C has them.
template <class T> ACC2CU_INLINE Complex<T> scaled(Complex<T> z, T x) { return {z.re * x, z.im * x}; }
template <class T> ACC2CU_INLINE Complex<T> divided(Complex<T> z, T x) { return {z.re / x, z.im / x}; }

// C's division, as GCC does it. Single precision goes by way of double, and Annex G makes infinities and zeros of NaNs.
template <class T> ACC2CU_INLINE Complex<T> quotient(Complex<T> a, Complex<T> b) {
    Complex<T> q;
    if constexpr (sizeof(T) < sizeof(double)) {
        const Complex<double> wide(b), product = Complex<double>(a) * Complex<double>(wide.re, -wide.im);
        q = Complex<T>(divided(product, wide.re * wide.re + wide.im * wide.im));
    } else {
        q = a / b;
    }
    if (q.re == q.re || q.im == q.im) return q;
    const T infinity = INFINITY;
    const auto is_infinite = [=](Complex<T> z) { return fabs(z.re) == infinity || fabs(z.im) == infinity; };
    const auto is_finite = [=](Complex<T> z) { return fabs(z.re) < infinity && fabs(z.im) < infinity; };
    const auto unit = [=](T x) { return (T)copysign(T(fabs(x) == infinity), x); };
    if (b == Complex<T>(0)) return scaled(a, (T)copysign(infinity, b.re));
    if (is_infinite(a) && is_finite(b)) return scaled(complex(unit(a.re), unit(a.im)) * complex(b.re, -b.im), infinity);
    if (is_finite(a) && is_infinite(b)) return scaled(a * complex(unit(b.re), -unit(b.im)), T(0));
    return q;
}

template <class T> ACC2CU_INLINE T real(Complex<T> z) { return z.re; }
template <class T> ACC2CU_INLINE T imag(Complex<T> z) { return z.im; }
template <class T> ACC2CU_INLINE Complex<T> conj(Complex<T> z) { return {z.re, -z.im}; }
template <class T> ACC2CU_INLINE T modulus(Complex<T> z) { return hypot(z.re, z.im); }

template <class T> ACC2CU_INLINE Complex<T> complex_exp(Complex<T> z) {
    const T length = exp(z.re);
    return {length * cos(z.im), length * sin(z.im)};
}

template <class T> ACC2CU_INLINE T argument(Complex<T> z) { return atan2(z.im, z.re); }
template <class T> ACC2CU_INLINE Complex<T> complex_log(Complex<T> z) { return {log(modulus(z)), argument(z)}; }
template <class T> ACC2CU_INLINE Complex<T> complex_sin(Complex<T> z) {
    return {sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)};
}
template <class T> ACC2CU_INLINE Complex<T> complex_cos(Complex<T> z) {
    return {cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)};
}

// The larger part comes from a sum, in which nothing cancels.
template <class T> ACC2CU_INLINE Complex<T> complex_sqrt(Complex<T> z) {
    const T larger = sqrt((modulus(z) + fabs(z.re)) / 2), smaller = larger == 0 ? 0 : fabs(z.im) / larger / 2;
    return {z.re < 0 ? smaller : larger, copysign(z.re < 0 ? larger : smaller, z.im)};
}

template <class T> ACC2CU_INLINE Complex<T> complex_pow(Complex<T> base, Complex<T> exponent) {
    return base == Complex<T>(0) ? base : complex_exp(exponent * complex_log(base));
}

}  // namespace acc2cu
