// A long inner loop cut into slices, one for each blockIdx.z, where the rows around it are too few to fill the card.
//
// Each slice of a row posts its totals. The one that ends last merges them in a fixed order, so that a result repeats
// bit for bit, and does the rest of the row. A team merges all slices at once. One thread would take too long over
// that, so it merges a group of slices in round 0, and the groups in round 1.
#pragma once

#include "collectives.h"
#include "folds.h"
#include "teams.h"

namespace acc2cu {

class Slices : public Folds<Slices> {
public:
    // Each slice of each row posts `totals` values, none larger than `bytes`.
    Slices(const Region &region, dim3 grid, long rows, int totals, int bytes)
        : rows(rows), groups((grid.z - 1) / group_size + 1), bytes_of_total((grid.z + groups) * rows * bytes) {
        if (grid.z == 1 || totals == 0) return;
        arrived = region.arrivals((groups + 1) * rows);
        posts = (char *)region.posts(totals * bytes_of_total);
    }

    __device__ bool is_first() const { return blockIdx.z == 0; }

    // This slice's bounds, from the loop's. The index stays below an `end`, and may reach a `last`.
    __device__ long first(long first, long bound) const { return cut(first, bound, blockIdx.z); }
    __device__ long end(long first, long end) const { return is_final() ? end : cut(first, end, blockIdx.z + 1); }
    __device__ long last(long first, long last) const {
        return is_final() ? last : cut(first, last, blockIdx.z + 1) - 1;
    }

    // Whether the row's other slices have all posted before, or else those that meet in this `round`.
    template <class... Totals> __device__ bool post(long row, Totals... totals) const {
        return post_to(all_slices(), row, totals...);
    }
    template <class... Totals> __device__ bool post(int round, long row, Totals... totals) const {
        return post_to(meeting(round), row, totals...);
    }

    // For all the threads of a team. `number` is the total's place among those posted. A thread that finds no slice to
    // read brings `neutral`.
    template <class Combine, class T, class Neutral>
    __device__ T fold(Combine combine, T mine, long row, int number, Neutral neutral) const {
        if (gridDim.z == 1) return mine;
        const Team team(blockDim.x);
        team.sync();
        const bool has_any = threadIdx.x < gridDim.z;
        return team.fold(combine,
                         has_any ? merged<T>(combine, row, number, threadIdx.x, gridDim.z, blockDim.x) : T(neutral));
    }

    template <class Combine, class T>
    __device__ T fold(Combine combine, T mine, int round, long row, int number) const {
        const Meeting met = meeting(round);
        return met.count == 1 ? mine : merged<T>(combine, row, number, met.first, met.first + met.count, 1);
    }

private:
    static constexpr unsigned group_size = 64;

    // So many post to the places from `first` on, and count their arrivals in a `counter`.
    struct Meeting {
        unsigned first, count, own_place, counter;
    };

    long rows;
    unsigned groups;
    long bytes_of_total;
    unsigned *arrived = nullptr;
    char *posts = nullptr;

    __device__ static bool is_final() { return blockIdx.z + 1 == gridDim.z; }

    // One row's loop may be empty where another's is long.
    __device__ static long cut(long first, long bound, long slice) {
        if (slice == 0 || bound < first) return first;
        const long length = bound - first;
        return first + length / gridDim.z * slice + acc2cu::min(slice, length % gridDim.z);
    }

    __device__ static Meeting all_slices() { return {0, gridDim.z, blockIdx.z, 0}; }

    __device__ Meeting meeting(int round) const {
        const unsigned group = blockIdx.z / group_size, first = group * group_size, left = gridDim.z - first;
        if (round == 0) return {first, left < group_size ? left : group_size, blockIdx.z, group};
        return {gridDim.z, groups, gridDim.z + group, groups};
    }

    template <class... Totals> __device__ bool post_to(Meeting met, long row, Totals... totals) const {
        if (met.count == 1) return true;
        int number = 0;
        ((place<Totals>(row, number++, met.own_place) = totals), ...);
        __threadfence();
        unsigned &counter = arrived[met.counter * rows + row];
        if (atomicAdd(&counter, 1u) < met.count - 1) return false;
        counter = 0;
        __threadfence();
        return true;
    }

    template <class T, class Combine>
    __device__ T merged(Combine combine, long row, int number, unsigned first, unsigned end, unsigned step) const {
        T total = place<T>(row, number, first);
        in_batches(
            first + step, end, step, [&](unsigned at) { return place<T>(row, number, at); },
            [&](T later) { total = combine(total, later); });
        return total;
    }

    template <class T> __device__ T &place(long row, int number, unsigned at) const {
        return ((T *)(posts + number * bytes_of_total))[at * rows + row];
    }
};

}  // namespace acc2cu
