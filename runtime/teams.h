// The threads along x that share one iteration of a loop, and split the loops inside it.
#pragma once

#include "collectives.h"

namespace acc2cu {

// Part of a warp, a warp, or else the whole block. All of its threads must make each call, and all get the result.
template <int lanes> struct Team {
    __device__ void sync() const {
        if (lanes > warp_size)
            __syncthreads();
        else
            __syncwarp(mask());
    }

    // The value of the first thread.
    template <class T> __device__ T first(T value) const {
        if constexpr (lanes <= warp_size) {
            return shuffle(mask(), value, first_lane());
        } else {
            __shared__ Bytes<T> of_first;
            __syncthreads();
            if (threadIdx.x == 0) of_first.store(value);
            __syncthreads();
            return of_first.load();
        }
    }

    template <class T> __device__ T sum(T mine) const {
        return fold(mine, [](T a, T b) { return a + b; });
    }
    template <class T> __device__ T product(T mine) const {
        return fold(mine, [](T a, T b) { return a * b; });
    }
    template <class T> __device__ T min(T mine) const {
        return fold(mine, [](T a, T b) { return b < a ? b : a; });
    }
    template <class T> __device__ T max(T mine) const {
        return fold(mine, [](T a, T b) { return b > a ? b : a; });
    }
    template <class T> __device__ T fmin(T mine) const {
        return fold(mine, [](T a, T b) { return ::fmin(a, b); });
    }
    template <class T> __device__ T fmax(T mine) const {
        return fold(mine, [](T a, T b) { return ::fmax(a, b); });
    }
    template <class T> __device__ T bit_and(T mine) const {
        return fold(mine, [](T a, T b) { return a & b; });
    }
    template <class T> __device__ T bit_or(T mine) const {
        return fold(mine, [](T a, T b) { return a | b; });
    }
    template <class T> __device__ T bit_xor(T mine) const {
        return fold(mine, [](T a, T b) { return a ^ b; });
    }
    __device__ bool agree(bool mine) const {
        return fold(mine, [](bool a, bool b) { return a == b; });
    }

private:
    static constexpr int in_warp = lanes < warp_size ? lanes : warp_size;

    __device__ static int first_lane() { return threadIdx.y * in_warp % warp_size; }
    __device__ static unsigned mask() { return ~0u >> (warp_size - in_warp) << first_lane(); }

    // The first thread's value stays on the left, so a NaN that a loop starts with stays too.
    template <class T, class Combine> __device__ T fold(T mine, Combine combine) const {
        const int lane = threadIdx.x % in_warp;
#pragma unroll
        for (int distance = 1; distance < in_warp; distance *= 2)
            mine = combine(mine, shuffle(mask(), mine, first_lane() + (lane ^ distance)));
        if constexpr (lanes <= warp_size) {
            return first(mine);
        } else {
            __shared__ Bytes<T> of_warp[lanes / warp_size];
            __syncthreads();
            if (lane == 0) of_warp[threadIdx.x / warp_size].store(mine);
            __syncthreads();
            T total = of_warp[0].load();
            for (int warp = 1; warp < lanes / warp_size; warp++) total = combine(total, of_warp[warp].load());
            return total;
        }
    }
};

__device__ inline long team_in_grid() { return block_in_grid() * blockDim.y + threadIdx.y; }

}  // namespace acc2cu
