// A prefix sum in one pass over memory.
//
// Each block publishes the total of its tile, and the last of a group of tiles that of the group. A block starts
// from the earlier groups and the earlier tiles of its own. So no block waits for a chain of others, and the
// order of merging is fixed.
#pragma once

#include "collectives.h"

namespace acc2cu {

constexpr int scan_threads = 256, tiles_per_group = 128;

// A block spends much of its life waiting, so many must fit a multiprocessor. The oldest cards hold fewer.
#if __CUDA_ARCH__ >= 800
constexpr int resident_scans = 5;
#else
constexpr int resident_scans = 4;
#endif

// One place of a `ScanStatus`. Each word travels with the number of its launch, so it needs no fence and no clearing.
template <class Partial> struct Posted {
    static constexpr int count = (sizeof(Partial) + 3) / 4;
    unsigned long long words[count];

    __device__ void post(const Partial &value, unsigned launch) {
        unsigned halves[count] = {};
        memcpy(halves, &value, sizeof value);
        for (int at = 0; at < count; at++)
            ((volatile unsigned long long *)words)[at] = (unsigned long long)launch << 32 | halves[at];
    }

    __device__ Partial await(unsigned launch) const {
        unsigned halves[count];
        for (int at = 0; at < count; at++) {
            unsigned long long word;
            do word = ((const volatile unsigned long long *)words)[at];
            while (word >> 32 != launch);
            halves[at] = word;
        }
        Partial value;
        memcpy((void *)&value, halves, sizeof value);
        return value;
    }
};

// With a place for each tile, and then one for each group.
template <class Partial> ScanStatus scan_status(Region &region, dim3 grid) {
    return region.scan_status((grid.x + grid.x / tiles_per_group) * sizeof(Posted<Partial>));
}

// Returns the merger of the lanes before this one. `mine` gains them too.
template <class Partial> __device__ Partial scan_warp(Partial &mine, int lane) {
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        Partial earlier = shuffle(~0u, mine, max(lane - distance, 0));
        earlier.merge(mine);
        if (lane >= distance) mine = earlier;
    }
    const Partial before = shuffle(~0u, mine, max(lane - 1, 0));
    return lane > 0 ? before : Partial();
}

template <class Partial> __device__ Partial merged(const Bytes<Partial> *parts, int count) {
    Partial total;
    for (int at = 0; at < count; at++) total.merge(parts[at].load());
    return total;
}

// The merger of `count` slots, in lane 0 of the warp that calls it.
template <class Partial>
__device__ Partial await_all(ScanStatus status, const Posted<Partial> *slots, unsigned count, int lane) {
    const unsigned share = (count + warp_size - 1) / warp_size;
    Partial mine;
    for (unsigned at = lane * share; at < min(count, (lane + 1) * share); at++)
        mine.merge(slots[at].await(status.launch));
    reduce_warp(mine, lane, warp_size);
    return mine;
}

// `term(trip)` is what one iteration adds, and `body(trip, before)` runs it from the total so far. An odd
// `per_thread` spreads the threads over the banks of shared memory.
template <int per_thread, class Partial, class Term, class Body>
__device__ void scan(long trips, Partial start, ScanStatus status, Term term, Body body) {
    constexpr int warps = scan_threads / warp_size, group_warps = tiles_per_group / warp_size;
    __shared__ unsigned tile;
    __shared__ Bytes<Partial> terms[warps][per_thread * warp_size], of_warp[warps], of_tiles[warps], of_groups;
    // Numbered as they start, so that a block waits only for blocks that are running.
    if (threadIdx.x == 0) {
        tile = atomicAdd(status.arrived, 1u);
        if (tile == gridDim.x - 1) *status.arrived = 0;
    }
    __syncthreads();
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    const long first = ((long)tile * warps + warp) * per_thread * warp_size + lane;
    const bool is_whole = (tile + 1L) * per_thread * scan_threads <= trips;
    // Memory is read and written by neighbouring lanes, and then each lane sums a run of its own.
    const auto for_trips = [&](auto visit) {
        if (is_whole) {
#pragma unroll
            for (int at = 0; at < per_thread * warp_size; at += warp_size)
                visit(first + at, terms[warp][lane + at], true);
        } else {
#pragma unroll 1
            for (int at = 0; at < per_thread * warp_size; at += warp_size)
                visit(first + at, terms[warp][lane + at], first + at < trips);
        }
        __syncwarp();
    };
    for_trips([&](long trip, Bytes<Partial> &own, bool exists) { own.store(exists ? term(trip) : Partial()); });
    Bytes<Partial> *const run = terms[warp] + lane * per_thread;
    const Partial seed = tile == 0 && threadIdx.x == 0 ? start : Partial();
    Partial through = seed;
    through.merge(merged(run, per_thread));
    const Partial earlier_lanes = scan_warp(through, lane);
    if (lane == warp_size - 1) of_warp[warp].store(through);
    __syncthreads();

    Posted<Partial> *const tiles = (Posted<Partial> *)status.places, *const groups = tiles + gridDim.x;
    const unsigned group = tile / tiles_per_group, in_group = tile % tiles_per_group;
    const bool is_closing = in_group == tiles_per_group - 1;
    if (threadIdx.x == 0) tiles[tile].post(merged(of_warp, warps), status.launch);
    if (warp < group_warps) {
        Partial mine = threadIdx.x < in_group ? tiles[tile - in_group + threadIdx.x].await(status.launch) : Partial();
        reduce_warp(mine, lane, warp_size);
        if (lane == 0) of_tiles[warp].store(mine);
    }
    if (is_closing) {
        __syncthreads();
        Partial whole = merged(of_tiles, group_warps);
        whole.merge(merged(of_warp, warps));
        if (threadIdx.x == 0) groups[group].post(whole, status.launch);
    }
    if (warp == warps - 1) {
        const Partial all = await_all(status, groups, group, lane);
        if (lane == 0) of_groups.store(all);
    }
    __syncthreads();

    Partial before = of_groups.load();
    before.merge(merged(of_tiles, group_warps));
    before.merge(merged(of_warp, warp));
    before.merge(earlier_lanes);
    before.merge(seed);
#pragma unroll
    for (int at = 0; at < per_thread; at++) {
        const Partial own = run[at].load();
        run[at].store(before);
        before.merge(own);
    }
    __syncwarp();
    for_trips([&](long trip, Bytes<Partial> &own, bool exists) {
        if (exists) body(trip, own.load());
    });
}

}  // namespace acc2cu
