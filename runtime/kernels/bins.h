// A block's own copies of a small array that all its threads accumulate into.
#pragma once

#include "../data/arrays.h"
#include "atomics.h"
#include "collectives.h"

namespace acc2cu {

// The elements that a kernel may touch, counted from its pointer to the array.
struct Bins {
    long first, count;
};

constexpr int bytes_for_bins = 16 << 10;

template <class T> Bins bins_of(const Array &array) {
    return {long(array.begin - array.origin) / long(sizeof(T)), long((array.end - array.begin) / sizeof(T))};
}

// Every block clears and merges its copies, which only a long loop repays.
template <class T> bool are_few(const Array &array, long trips) {
    const long count = bins_of<T>(array).count;
    return count <= bytes_for_bins / long(sizeof(T)) && trips >= 256 * count;
}

// With `are_private` false it stands aside. `number` tells a kernel's arrays apart.
template <bool are_private, int number, class T> class PrivateBins {
public:
    // Points `array` at the copy of this thread's warp.
    template <class Pointer>
    __device__ PrivateBins(Pointer &array, Bins bins, T identity) : bins(bins), identity(identity) {
        if constexpr (are_private) {
            home = (T *)array + bins.first;
            copies = min<int>(capacity / max(bins.count, 1L), (threads() + warp_size - 1) / warp_size);
            for (int at = thread_in_block(); at < copies * bins.count; at += threads()) storage()[at] = identity;
            __syncthreads();
            array = (Pointer)(storage() + thread_in_block() / warp_size % copies * bins.count - bins.first);
        }
    }

    // `accumulate(element, value)` is the kernel's atomic update.
    template <class Accumulate> __device__ void merge(Accumulate accumulate) const {
        if constexpr (are_private) {
            __syncthreads();
            for (int bin = thread_in_block(); bin < bins.count; bin += threads()) {
                for (int copy = 1; copy < copies; copy++)
                    accumulate(storage()[bin], storage()[copy * bins.count + bin]);
                if (bits(storage()[bin]) != bits(identity)) accumulate(home[bin], storage()[bin]);
            }
        }
    }

private:
    static constexpr int capacity = bytes_for_bins / sizeof(T);

    __device__ static int threads() { return blockDim.x * blockDim.y * blockDim.z; }
    __device__ static T *storage() {
        __shared__ T all[capacity];
        return all;
    }

    Bins bins;
    T identity, *home = nullptr;
    int copies = 0;
};

}  // namespace acc2cu
