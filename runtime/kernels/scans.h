// A prefix sum in one pass over memory.
//
// Each block posts the total of its tile. The last of a group of tiles posts that of the group, and later the total of
// all up to there. A block starts from the earlier tiles of its group, some recent groups, and the total before those.
// So no block waits for a chain of others, and the order of merging is fixed.
#pragma once

#include "collectives.h"

namespace acc2cu {

constexpr int scan_threads = 256, scan_warps = scan_threads / warp_size, tiles_per_group = 64;
constexpr int posting_thread = scan_threads - 1;
constexpr long most_small_trips = 1L << 30;

// A block spends much of its life waiting, so several must fit a multiprocessor.
constexpr int resident_scans = 4;

// One place of a `ScanStatus`. Each word travels with the number of its launch, so it needs no fence and no clearing.
// Places that shared a sector of the cache would hold each other up.
template <class Partial> struct alignas(32) Posted {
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

// The count of tickets lies apart from the one that a reduction in the same kernel uses.
inline ScanStatus with_tickets(Region &region, size_t bytes) {
    ScanStatus status = region.scan_status(bytes);
    status.arrived = region.arrivals(2) + 1;
    return status;
}

// With a place for each tile, and then two for each group.
template <class Partial> ScanStatus scan_status(Region &region, dim3 grid) {
    return with_tickets(region, (grid.x + 2L * (grid.x / tiles_per_group)) * sizeof(Posted<Partial>));
}

// The block's number, in the order in which blocks start. So one that waits for lower numbers waits for running blocks.
__device__ inline unsigned take_ticket(ScanStatus status) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) {
        ticket = atomicAdd(status.arrived, 1u);
        if (ticket == gridDim.x - 1) *status.arrived = 0;
    }
    __syncthreads();
    return ticket;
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

// For a tile that has posted the total of its warps. Returns the merger of all earlier tiles, after a barrier.
template <class Partial> __device__ Partial look_back(ScanStatus status, unsigned tile, const Bytes<Partial> *of_warp) {
    constexpr int group_warps = tiles_per_group / warp_size;
    __shared__ Bytes<Partial> of_tiles[group_warps], of_groups;
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    const int group = tile / tiles_per_group, in_group = tile % tiles_per_group;
    Posted<Partial> *const tiles = (Posted<Partial> *)status.places, *const groups = tiles + gridDim.x;
    Posted<Partial> *const through_groups = groups + gridDim.x / tiles_per_group;
    const bool closes_group = in_group == tiles_per_group - 1;
    if (warp < group_warps) {
        Partial mine = threadIdx.x < in_group ? tiles[tile - in_group + threadIdx.x].await(status.launch) : Partial();
        reduce_warp(mine, lane, warp_size);
        if (lane == 0) of_tiles[warp].store(mine);
    }
    Partial of_own_group;
    if (closes_group) {
        __syncthreads();
        of_own_group = merged(of_tiles, group_warps);
        of_own_group.merge(merged(of_warp, scan_warps));
        if (threadIdx.x == 0) groups[group].post(of_own_group, status.launch);
    }
    if (warp == group_warps) {
        const int earlier = group - warp_size + lane;
        Partial mine = earlier < 0 ? Partial() : (lane == 0 ? through_groups : groups)[earlier].await(status.launch);
        reduce_warp(mine, lane, warp_size);
        if (lane == 0) of_groups.store(mine);
        mine.merge(of_own_group);
        if (lane == 0 && closes_group) through_groups[group].post(mine, status.launch);
    }
    __syncthreads();
    Partial before = of_groups.load();
    before.merge(merged(of_tiles, group_warps));
    return before;
}

// As `scan`, for one tile. If it `is_whole`, all its iterations exist, and more follow.
template <int per_thread, bool is_in_place, bool is_whole, class Partial, class Term, class Body>
__device__ void scan_tile(long trips, Partial start, ScanStatus status, unsigned tile, Bytes<Partial> *all_terms,
                          Bytes<Partial> *of_warp, Term term, Body body) {
    // What a thread keeps stays in registers only if the loops are unrolled.
    [[maybe_unused]] constexpr int unrolled = is_whole || is_in_place ? per_thread : 3;
    const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
    const long position = ((long)tile * scan_warps + warp) * per_thread * warp_size + lane;
    // Knowing that an `int` holds the trips, nvcc finds all their addresses from the first.
    const long first = is_whole ? position & (most_small_trips - 1) : position;
    // Memory is read and written by neighbouring lanes, and then each lane sums a run of its own.
    Bytes<Partial> *const terms = all_terms + warp * per_thread * warp_size, *const run = terms + lane * per_thread;
#pragma unroll unrolled
    for (int part = 0; part < per_thread; part++) {
        const long trip = first + part * warp_size;
        terms[lane + part * warp_size].store(is_whole || trip < trips ? term(trip, part) : Partial());
    }
    __syncwarp();
    const Partial seed = tile == 0 && threadIdx.x == 0 ? start : Partial();
    Partial through = seed;
    through.merge(merged(run, per_thread));
    const Partial earlier_lanes = scan_warp(through, lane);
    if (lane == warp_size - 1) of_warp[warp].store(through);
    __syncthreads();

    // Later tiles may overwrite what this one has read, as soon as it posts.
    if (threadIdx.x == posting_thread) {
        if (is_in_place) __threadfence();
        ((Posted<Partial> *)status.places)[tile].post(merged(of_warp, scan_warps), status.launch);
    }
    // The totals within the tile need not wait for the other tiles.
    Partial within = merged(of_warp, warp);
    within.merge(earlier_lanes);
    within.merge(seed);
#pragma unroll
    for (int at = 0; at < per_thread; at++) {
        const Partial own = run[at].load();
        run[at].store(within);
        within.merge(own);
    }
    const Partial earlier_tiles = look_back(status, tile, of_warp);
#pragma unroll unrolled
    for (int part = 0; part < per_thread; part++) {
        const long trip = first + part * warp_size;
        // So a body's test for the last iteration costs nothing.
        if (is_whole && trip == trips - 1) __builtin_unreachable();
        Partial before = earlier_tiles;
        before.merge(terms[lane + part * warp_size].load());
        if (is_whole || trip < trips) body(trip, part, before);
    }
}

template <int per_thread, bool is_in_place, class Partial, class Term, class Body>
__device__ unsigned scan_next_tile(long trips, Partial start, ScanStatus status, Term term, Body body) {
    __shared__ Bytes<Partial> terms[scan_threads * per_thread], of_warp[scan_warps];
    const unsigned tile = take_ticket(status);
    // Only with no branch between them does nvcc keep for a body what its term has loaded.
    if ((tile + 1L) * per_thread * scan_threads < min(trips, most_small_trips))
        scan_tile<per_thread, is_in_place, true>(trips, start, status, tile, terms, of_warp, term, body);
    else
        scan_tile<per_thread, is_in_place, false>(trips, start, status, tile, terms, of_warp, term, body);
    return tile;
}

// `term(trip)` is what one iteration adds, and `body(trip, before)` runs it from the total so far. An odd `per_thread`
// spreads the threads over the banks of shared memory. Returns the block's ticket.
template <int per_thread, class Partial, class Term, class Body>
__device__ unsigned scan(long trips, Partial start, ScanStatus status, Term term, Body body) {
    return scan_next_tile<per_thread, false>(
        trips, start, status, [&](long trip, int) { return term(trip); },
        [&](long trip, int, Partial before) { body(trip, before); });
}

// The same, where bodies overwrite what other iterations' terms have read and kept. Both functions also take which of
// its thread's iterations this is. No body runs until all earlier iterations have given their terms.
template <int per_thread, class Partial, class Term, class Body>
__device__ unsigned scan_in_place(long trips, Partial start, ScanStatus status, Term term, Body body) {
    return scan_next_tile<per_thread, true>(trips, start, status, term, body);
}

}  // namespace acc2cu
