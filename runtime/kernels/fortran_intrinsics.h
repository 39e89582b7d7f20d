// Fortran's intrinsic functions, with gfortran's results for zeros, infinities and NaN.
#pragma once

#include "complex_number.h"
#include "intrinsics.h"

namespace acc2cu {

template <class T> ACC2CU_INLINE T positive_difference(T a, T b) { return a - b <= 0 ? 0 : a - b; }

template <class T> ACC2CU_INLINE T sign_unless_zero(T a, T b) { return b == 0 ? fabs(a) : copysign(a, b); }

template <class T> ACC2CU_INLINE int model_exponent(T value) { return isfinite(value) ? exponent(value) : 0x7fffffff; }
template <class T> ACC2CU_INLINE T model_fraction(T value) { return isfinite(value) ? fraction(value) : T(NAN); }
template <class T> ACC2CU_INLINE T model_spacing(T value) { return isfinite(value) ? spacing(value) : T(NAN); }

// Scales by an even power of two, so that the modulus neither overflows nor loses digits.
template <class T> ACC2CU_INLINE Complex<T> principal_root(Complex<T> z) {
    if (isinf(z.im)) return {T(INFINITY), z.im};
    const T size = fmax(fabs(z.re), fabs(z.im));
    const T scale = size > T(0x1p100) ? T(0.5) : size < T(0x1p-100) ? T(0x1p32) : T(1);
    const Complex<T> root = complex_sqrt(Complex<T>(z.re * scale * scale, z.im * scale * scale));
    return {root.re / scale, root.im / scale};
}

}  // namespace acc2cu
