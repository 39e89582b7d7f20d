// What the threads of a kernel do together.
//
// A `Partial` is a kernel's own struct of running results. It starts as the identity, and
// `merge(later)` folds another into it. Every order of merging here is fixed by the launch's
// shape, so that a result repeats bit for bit.
#pragma once

#include <string.h>

#include "../launch/launcher.h"
#include "complex_number.h"

namespace acc2cu {

__device__ inline int thread_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ inline long block_in_grid() { return blockIdx.x + gridDim.x * (blockIdx.y + (long)gridDim.y * blockIdx.z); }

// The `value` of lane `source`, for a type of any size.
template <class T> __device__ T shuffle(unsigned lanes, const T &value, int source) {
    int words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (int &word : words) word = __shfl_sync(lanes, word, source);
    T result;
    memcpy((void *)&result, words, sizeof result);
    return result;
}

// Shared memory takes no type that has an initialiser.
template <class T> struct alignas(T) Bytes {
    char bytes[sizeof(T)];
    __device__ void store(const T &value) { memcpy(bytes, &value, sizeof value); }
    __device__ T load() const {
        T value;
        memcpy((void *)&value, bytes, sizeof value);
        return value;
    }
};

// Leaves in lane 0 the result of the first `lanes` lanes, which must all call it.
template <class Partial> __device__ void reduce_warp(Partial &mine, int lane, int lanes) {
    const unsigned mask = ~0u >> (warp_size - lanes);
    for (int distance = 1; distance < lanes; distance *= 2) {
        const bool paired = lane + distance < lanes;
        const Partial later = shuffle(mask, mine, paired ? lane + distance : lane);
        if (paired) mine.merge(later);
    }
}

// Merges the block's results. Returns true in the one thread whose `mine` then holds them.
template <int threads, class Partial> __device__ bool reduce_block(Partial &mine) {
    constexpr int warps = (threads + warp_size - 1) / warp_size;
    const int thread = thread_in_block(), warp = thread / warp_size, lane = thread % warp_size;
    reduce_warp(mine, lane, threads % warp_size ? min(warp_size, threads - warp * warp_size) : warp_size);
    if (warps > 1) {
        __shared__ Bytes<Partial> of_warp[warps];
        if (lane == 0) of_warp[warp].store(mine);
        __syncthreads();
        if (thread < warps) {
            mine = of_warp[thread].load();
            reduce_warp(mine, thread, warps);
        }
    }
    return thread == 0;
}

// Calls `take(load(at))` for `at` from `first` to before `end`, with several loads on their way at once.
template <class Load, class Take>
__device__ void in_batches(unsigned first, unsigned end, unsigned step, Load load, Take take) {
    using T = decltype(load(first));
    constexpr int batch = sizeof(T) <= 8 ? 8 : sizeof(T) <= 32 ? 64 / sizeof(T) : 1;
    for (unsigned at = first; at < end; at += batch * step) {
        T loaded[batch];
#pragma unroll
        for (int part = 0; part < batch; part++)
            if (at + part * step < end) loaded[part] = load(at + part * step);
#pragma unroll
        for (int part = 0; part < batch; part++)
            if (at + part * step < end) take(loaded[part]);
    }
}

// The block that ends last merges what all have left. Returns true in the one thread whose `mine` then holds that.
template <int threads, class Partial>
__device__ bool reduce_grid(Partial &mine, ReductionBuffer<Partial> reduction_buffer, long block = block_in_grid()) {
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    // The host goes on once it sees the totals, so all other stores must pass a barrier and a fence first.
    if (threads <= warp_size) __syncthreads();
    bool is_last = reduce_block<threads>(mine);
    if (is_last && blocks > 1) reduction_buffer.partials[block] = mine;
    if (is_last) __threadfence();
    if (blocks == 1) return is_last;
    if (is_last) {
        is_last = atomicAdd(reduction_buffer.arrived, 1u) == blocks - 1;
        if (is_last) *reduction_buffer.arrived = 0;
    }
    if (!__syncthreads_or(is_last)) return false;
    __threadfence();
    mine = Partial();
    in_batches(
        thread_in_block(), blocks, threads, [&](unsigned block) { return reduction_buffer.partials[block]; },
        [&](const Partial &later) { mine.merge(later); });
    // The barrier above orders the two uses of shared memory, but racecheck does not see that.
    __syncthreads();
    return reduce_block<threads>(mine);
}

}  // namespace acc2cu
