// Sums whose bits do not depend on the order of their terms.
//
// A term's magnitude is cut into digits on one grid of exponents, and each place is summed as an integer, with no
// carry. Only the highest places are kept: at least 84 bits below the largest term. Which those are, and what
// they hold, is the same in any order.
#pragma once

#include "../launch/launcher.h"
#include "atomics.h"

namespace acc2cu {

constexpr int digit_bits = 28, kept_places = 4, all_places = 76;

// Places count from the least double.
__device__ inline int top_place(double finite) {
    return max((max(int(bits(finite) >> 52 & 2047), 1) + 51) / digit_bits, kept_places - 1);
}

// In units of a place. Whatever underflows lies far below the kept ones.
__device__ inline double in_units_of(int place, double value) {
    return value * same_bits<double>((unsigned long)(1023 + 1074 - digit_bits * place) << 52);
}

// Calls `take(at, digit)` for the kept places of a term that is in units of the highest.
template <class Take> __device__ void cut(double term, Take take) {
    const int sign = term < 0 ? -1 : 1;
    // Adding this cuts off what lies below the place, and leaves the digit in the sum's last bits.
    double rest = fabs(term), shifter = 0x1p52;
#pragma unroll
    for (int at = kept_places - 1; at >= 0; at--, shifter /= 1 << digit_bits) {
        const double shifted = __dadd_rz(rest, shifter);
        take(at, (long)(int)bits(shifted) * sign);
        rest -= shifted - shifter;
    }
}

struct ExactSum {
    long places[kept_places] = {};
    int top = kept_places - 1;
    // The sum of the infinities and NaNs.
    float beyond = 0;

    __device__ void raise(int new_top) {
        for (int left = min(new_top - top, kept_places); left > 0; left--) {
#pragma unroll
            for (int at = 0; at < kept_places; at++) places[at] = at + 1 < kept_places ? places[at + 1] : 0;
        }
        top = max(top, new_top);
    }

    __device__ void add_to_place(int place, long amount) {
        raise(place);
#pragma unroll
        for (int at = 0; at < kept_places; at++) places[at] += place == top - kept_places + 1 + at ? amount : 0;
    }

    __device__ double value() const {
        const long digit = 1L << digit_bits;
        long carry = 0, digits[kept_places];
        for (const long place : places) carry = (carry >> digit_bits) + place;
        // With no negative digit, nothing cancels while they are rounded together.
        const int sign = carry < 0 ? -1 : 1;
        carry = 0;
        for (int at = 0; at < kept_places; at++) digits[at] = carry = (carry >> digit_bits) + sign * places[at];
        double total = 0;
        for (int at = 0; at < kept_places; at++)
            total = total / digit + double(at + 1 < kept_places ? digits[at] & (digit - 1) : digits[at]);
        return beyond != beyond ? NAN : beyond != 0 ? beyond : sign * ldexp(total, digit_bits * top - 1074);
    }
};

struct ExactComplexSum {
    ExactSum re, im;
};

__device__ inline ExactSum exact_sum() { return {}; }
__device__ inline ExactComplexSum exact_complex_sum() { return {}; }

__device__ inline ExactSum plus(ExactSum sum, double value) {
    if (!(fabs(in_units_of(sum.top, value)) < 1 << digit_bits)) {
        if (!isfinite(value)) return sum.beyond += (float)value, sum;
        sum.raise(top_place(value));
    }
    cut(in_units_of(sum.top, value), [&](int at, long digit) { sum.places[at] += digit; });
    return sum;
}

__device__ inline ExactSum plus(ExactSum sum, ExactSum other) {
    sum.raise(other.top);
    other.raise(sum.top);
#pragma unroll
    for (int at = 0; at < kept_places; at++) sum.places[at] += other.places[at];
    sum.beyond += other.beyond;
    return sum;
}

template <class T> __device__ ExactComplexSum plus(ExactComplexSum sum, Complex<T> value) {
    return {plus(sum.re, value.re), plus(sum.im, value.im)};
}
__device__ inline ExactComplexSum plus(ExactComplexSum a, ExactComplexSum b) {
    return {plus(a.re, b.re), plus(a.im, b.im)};
}

template <class T> __device__ T rounded(ExactSum sum, T start) { return (T)plus(sum, start).value(); }
template <class T> __device__ Complex<T> rounded(ExactComplexSum sum, Complex<T> start) {
    return {rounded(sum.re, start.re), rounded(sum.im, start.im)};
}

// A kernel's handle on one exact sum for each element of an array.
//
// Few elements have a slot for every place, which threads simply add to. Many have `kept_places` slots, each
// tagged with the highest place that has come to it.
template <class T> struct ElementSums {
    using Slot = unsigned long long;
    static constexpr int amount_bits = 57;

    T *elements;
    long count;
    Slot *slots;
    int slots_each;

    __device__ void add(Complex<T> &element, Complex<T> value) const {
        add(element.re, value.re), add(element.im, value.im);
    }

    __device__ void add(T &element, T value) const {
        if (!isfinite(value)) return (void)atomic_add(element, value);
        if (size_t(&element - elements) >= size_t(count))
            stop("a reproducible sum goes into an element outside its array's section; widen the clause", 0);
        Slot *const own = slots + (&element - elements) * slots_each;
        const int top = top_place(value);
        cut(in_units_of(top, value), [&](int at, long digit) {
            const int place = top - kept_places + 1 + at;
            if (digit && slots_each == all_places)
                atomicAdd(own + place, (Slot)digit);
            else if (digit)
                atomic_change(own[place % kept_places], [=](Slot old) { return with_digit(old, place, digit); });
        });
    }

    __device__ void settle(long at) const {
        ExactSum sum;
        bool is_used = false;
        for (int number = 0; number < slots_each; number++) {
            const Slot slot = slots[at * slots_each + number];
            if (slot && slots_each == all_places)
                sum.add_to_place(number, slot);
            else if (slot)
                sum.add_to_place(place_in(slot), amount_in(slot));
            is_used |= slot != 0;
        }
        if (is_used) elements[at] = rounded(sum, elements[at]);
    }

private:
    __device__ static int place_in(Slot slot) { return int(slot >> amount_bits) - 1; }
    __device__ static long amount_in(Slot slot) { return long(slot << (64 - amount_bits)) >> (64 - amount_bits); }

    __device__ static Slot with_digit(Slot old, int place, long digit) {
        if (place < place_in(old)) return old;
        const long amount = digit + (place == place_in(old) ? amount_in(old) : 0);
        if (amount_in(amount) != amount) stop("too many terms go into one element for a reproducible sum", 0);
        return Slot(place + 1) << amount_bits | (amount & ((1UL << amount_bits) - 1));
    }
};

template <class T> static __global__ void settle_sums(ElementSums<T> sums) {
    const long at = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (at < sums.count) sums.settle(at);
}

// The launcher's side. For a complex array `T` is the type of a part.
template <class T> class ExactElements {
public:
    ExactElements(Region &region, const Array &array)
        : region(region),
          count((array.end - array.begin) / sizeof(T)),
          slots_each(count <= most_with_all_places ? all_places : kept_places),
          slots(region, array.name, count * slots_each),
          handle{(T *)(array.begin + array.device_shift), count, slots.cleared(), slots_each} {}

    ElementSums<T> get() const { return handle; }
    // Adds the sums to the array.
    void settle(int line) const {
        region.launch(line, settle_sums<T>, region.covering_blocks(count, threads), threads, handle);
    }

private:
    static constexpr long most_with_all_places = 1 << 16;
    static constexpr int threads = 256;

    Region &region;
    const long count;
    const int slots_each;
    const Scratch<unsigned long long> slots;
    const ElementSums<T> handle;
};

}  // namespace acc2cu
