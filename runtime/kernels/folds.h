// The operators with which threads combine one value each.
#pragma once

#include <math.h>

namespace acc2cu {

// `Group` has `fold(combine, mine, where…)`, which keeps the earlier value on the left. So a NaN that a loop starts
// with stays.
template <class Group> class Folds {
public:
    template <class T, class... Where> __device__ T sum(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a + b; }, mine, where...);
    }
    template <class T, class... Where> __device__ T product(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a * b; }, mine, where...);
    }
    template <class T, class... Where> __device__ T min(T mine, Where... where) const {
        return group().fold([](T a, T b) { return b < a ? b : a; }, mine, where...);
    }
    template <class T, class... Where> __device__ T max(T mine, Where... where) const {
        return group().fold([](T a, T b) { return b > a ? b : a; }, mine, where...);
    }
    template <class T, class... Where> __device__ T fmin(T mine, Where... where) const {
        return group().fold([](T a, T b) { return ::fmin(a, b); }, mine, where...);
    }
    template <class T, class... Where> __device__ T fmax(T mine, Where... where) const {
        return group().fold([](T a, T b) { return ::fmax(a, b); }, mine, where...);
    }
    template <class T, class... Where> __device__ T bit_and(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a & b; }, mine, where...);
    }
    template <class T, class... Where> __device__ T bit_or(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a | b; }, mine, where...);
    }
    template <class T, class... Where> __device__ T bit_xor(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a ^ b; }, mine, where...);
    }
    template <class T, class... Where> __device__ T agree(T mine, Where... where) const {
        return group().fold([](T a, T b) { return a == b; }, mine, where...);
    }

private:
    __device__ const Group &group() const { return static_cast<const Group &>(*this); }
};

}  // namespace acc2cu
