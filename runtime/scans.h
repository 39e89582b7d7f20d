// A prefix sum in one pass over memory.
//
// Each block publishes the total of its tile, and the last of a group of tiles that of the group. A block starts
// from the earlier groups and the earlier tiles of its own. So no block waits for a chain of others, and the
// order of merging is fixed.
#pragma once

#include "collectives.h"

namespace acc2cu {

constexpr int scan_threads = 256, tiles_per_group = scan_threads;

// All of its bytes start as zero.
template <class Partial> struct Posted {
    Bytes<Partial> total;
    unsigned is_ready;

    __device__ void post(const Partial &value) {
        total.store(value);
        __threadfence();
        atomicExch(&is_ready, 1u);
    }

    __device__ Partial await() const {
        while (!*(const volatile unsigned *)&is_ready) {}
        __threadfence();
        return total.load();
    }
};

// A slot that numbers the tiles, then one for each tile, then one for each group.
inline long scan_slots(long tiles) { return 1 + tiles + tiles / tiles_per_group; }

// Gives each lane the merger of the lanes before it, and adds the whole warp to `carry`, which comes first.
template <class Partial> __device__ Partial scan_warp(Partial mine, Partial &carry) {
    const int lane = threadIdx.x % warp_size;
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        Partial earlier = shuffle(~0u, mine, max(lane - distance, 0));
        earlier.merge(mine);
        if (lane >= distance) mine = earlier;
    }
    Partial before = carry;
    const Partial earlier_lanes = shuffle(~0u, mine, max(lane - 1, 0));
    if (lane > 0) before.merge(earlier_lanes);
    carry.merge(shuffle(~0u, mine, warp_size - 1));
    return before;
}

// `term(trip)` is what one iteration adds, and `body(trip, before)` runs it from the total so far.
template <int per_thread, class Partial, class Term, class Body>
__device__ void scan(long trips, Partial start, Posted<Partial> *slots, Term term, Body body) {
    constexpr int warps = scan_threads / warp_size;
    __shared__ unsigned tile;
    __shared__ Bytes<Partial> of_warp[warps], of_group[warps], of_groups[warps];
    // Numbered as they start, so that a block waits only for blocks that are running.
    if (threadIdx.x == 0) tile = atomicAdd(&slots[0].is_ready, 1u);
    __syncthreads();
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    const long first = ((long)tile * warps + warp) * per_thread * warp_size + lane;
    const bool is_whole = first + (per_thread - 1) * warp_size < trips;

    Partial before[per_thread], carry = tile == 0 && warp == 0 ? start : Partial();
#pragma unroll
    for (int part = 0; part < per_thread; part++)
        if (is_whole || first + part * warp_size < trips) before[part] = term(first + part * warp_size);
#pragma unroll
    for (int part = 0; part < per_thread; part++) before[part] = scan_warp(before[part], carry);
    if (lane == 0) of_warp[warp].store(carry);
    __syncthreads();

    Posted<Partial> *const tiles = slots + 1, *const groups = tiles + gridDim.x;
    const unsigned group = tile / tiles_per_group, in_group = tile % tiles_per_group;
    const auto merged = [](const Bytes<Partial> *parts, int count) {
        Partial total;
        for (int at = 0; at < count; at++) total.merge(parts[at].load());
        return total;
    };
    const auto gather = [&](Partial mine, Bytes<Partial> *parts) {
        reduce_warp(mine, lane, warp_size);
        if (lane == 0) parts[warp].store(mine);
        __syncthreads();
        return merged(parts, warps);
    };
    if (threadIdx.x == 0) tiles[tile].post(merged(of_warp, warps));
    const Partial earlier_tiles = gather(threadIdx.x < in_group ? tiles[tile - in_group + threadIdx.x].await() : Partial(), of_group);
    if (threadIdx.x == 0 && in_group == tiles_per_group - 1) {
        Partial whole = earlier_tiles;
        whole.merge(merged(of_warp, warps));
        groups[group].post(whole);
    }
    Partial mine;
    const unsigned share = (group + scan_threads - 1) / scan_threads;
    for (unsigned at = threadIdx.x * share; at < min(group, (threadIdx.x + 1) * share); at++) mine.merge(groups[at].await());
    Partial earlier = gather(mine, of_groups);
    earlier.merge(earlier_tiles);
    earlier.merge(merged(of_warp, warp));

#pragma unroll
    for (int part = 0; part < per_thread; part++) {
        Partial so_far = earlier;
        so_far.merge(before[part]);
        if (is_whole || first + part * warp_size < trips) body(first + part * warp_size, so_far);
    }
}

}  // namespace acc2cu
