// The threads along x that share one iteration of a loop, and split the loops inside it.
#pragma once

#include "collectives.h"
#include "folds.h"

namespace acc2cu {

// Part of a warp, a warp, or else the whole block. All of its threads must make each call, and all get the result.
class Team : public Folds<Team> {
public:
    // A power of two, or a multiple of a warp.
    __device__ explicit Team(int lanes) : lanes(lanes), in_warp(lanes < warp_size ? lanes : warp_size) {}

    __device__ void sync() const {
        if (lanes > warp_size)
            __syncthreads();
        else if (lanes > 1)
            __syncwarp(mask());
    }

    // The value of the first thread.
    template <class T> __device__ T first(T value) const {
        if (lanes == 1) return value;
        if (lanes <= warp_size) return shuffle(mask(), value, first_lane());
        __shared__ Bytes<T> of_first;
        __syncthreads();
        if (threadIdx.x == 0) of_first.store(value);
        __syncthreads();
        return of_first.load();
    }

    template <class Combine, class T> __device__ T fold(Combine combine, T mine) const {
        const int lane = first_lane() + threadIdx.x % warp_size;
        if (lanes < warp_size) {
            for (int distance = 1; distance < lanes; distance *= 2)
                mine = combine(mine, shuffle(mask(), mine, lane ^ distance));
            return first(mine);
        }
#pragma unroll
        for (int distance = 1; distance < warp_size; distance *= 2)
            mine = combine(mine, shuffle(~0u, mine, lane ^ distance));
        return lanes == warp_size ? shuffle(~0u, mine, 0) : fold_warps(combine, mine, of_warps<T>());
    }

private:
    const int lanes, in_warp;

    __device__ int first_lane() const { return threadIdx.y * in_warp % warp_size; }
    __device__ unsigned mask() const { return ~0u >> (warp_size - in_warp) << first_lane(); }

    template <class T> __device__ static Bytes<T> *of_warps() {
        __shared__ Bytes<T> all[most_threads_in_block / warp_size];
        return all;
    }

    template <class Combine, class T> __device__ T fold_warps(Combine combine, T mine, Bytes<T> *of_warp) const {
        __syncthreads();
        if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size].store(mine);
        __syncthreads();
        T total = of_warp[0].load();
        for (int warp = 1; warp < lanes / warp_size; warp++) total = combine(total, of_warp[warp].load());
        return total;
    }
};

// For a team whose lanes each take a point, with up to `threads` in a block.
inline int lanes_for_points(long points, int threads) {
    if (points > warp_size) return (int)min<long>((points + warp_size - 1) / warp_size * warp_size, threads);
    int lanes = 1;
    while (lanes < points) lanes *= 2;
    return lanes;
}
// A team that is wider than a warp needs the block's barrier to itself.
inline int teams_in_block(int lanes, int threads) { return lanes > warp_size ? 1 : threads / lanes; }

__device__ inline long team_in_grid() { return block_in_grid() * blockDim.y + threadIdx.y; }

}  // namespace acc2cu
