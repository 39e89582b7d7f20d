// What the threads of a kernel do together: reductions and scans.
//
// A `Partial` is a kernel's own struct of running results. It starts as the identity, and
// `merge(later)` folds another into it. Every order of merging here is fixed by the launch's
// shape, so that a result repeats bit for bit.
#pragma once

#include <string.h>

#include "complex_number.h"

namespace acc2cu {

constexpr int warp_size = 32;

__device__ inline int thread_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ inline long block_in_grid() { return blockIdx.x + gridDim.x * (blockIdx.y + (long)gridDim.y * blockIdx.z); }
__device__ inline long thread_in_grid() {
    return block_in_grid() * (blockDim.x * blockDim.y * blockDim.z) + thread_in_block();
}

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

// The second stage, in one block: merges what the first stage's blocks left.
template <int threads, class Partial> __device__ bool reduce_partials(const Partial *partials, int count, Partial &total) {
    for (int block = threadIdx.x; block < count; block += threads) total.merge(partials[block]);
    return reduce_block<threads>(total);
}

// Returns `carry` merged with the `mine` of every earlier thread, and adds the whole block to `carry`.
template <int threads, class Partial> __device__ Partial scan_block(Partial mine, Partial &carry) {
    static_assert(threads % warp_size == 0, "a scan takes whole warps");
    __shared__ Bytes<Partial> of_warp[threads / warp_size];
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    for (int distance = 1; distance < warp_size; distance *= 2) {
        Partial earlier = shuffle(~0u, mine, max(lane - distance, 0));
        earlier.merge(mine);
        if (lane >= distance) mine = earlier;
    }
    const Partial earlier_lanes = shuffle(~0u, mine, max(lane - 1, 0));
    __syncthreads();
    if (lane == warp_size - 1) of_warp[warp].store(mine);
    __syncthreads();
    Partial before;
    for (int other = 0; other < threads / warp_size; other++) {
        if (other == warp) before = carry;
        carry.merge(of_warp[other].load());
    }
    if (lane > 0) before.merge(earlier_lanes);
    return before;
}

// Gives every thread of the block the merger of the first `count` partial results.
template <int threads, class Partial> __device__ Partial merge_all(const Partial *partials, int count) {
    Partial mine, total;
    for (int at = threadIdx.x; at < count; at += threads) mine.merge(partials[at]);
    scan_block<threads>(mine, total);
    return total;
}

// The iterations of a scan that each block takes, in whole tiles.
__device__ inline long stretch(long trips, int tile) { return ((trips + gridDim.x - 1) / gridDim.x + tile - 1) / tile * tile; }

}  // namespace acc2cu
