// A long inner loop cut into slices, one for each blockIdx.z, where the rows around it are too few to fill the card.
//
// Each slice of a row posts its totals. The one that ends last merges them in a fixed order, so that a
// result repeats bit for bit, and does the rest of the row.
#pragma once

#include "collectives.h"
#include "folds.h"
#include "teams.h"

namespace acc2cu {

class Slices : public Folds<Slices> {
public:
    // Each slice of each row posts `totals` values, none larger than `bytes`.
    Slices(const Region &region, dim3 grid, long rows, int totals, int bytes)
        : rows(rows), bytes_of_total(grid.z * rows * bytes) {
        if (grid.z == 1) return;
        arrived = region.arrivals(rows);
        posts = (char *)region.posts(totals * bytes_of_total);
    }

    __device__ bool is_first() const { return blockIdx.z == 0; }

    // This slice's bounds, from the loop's. The index stays below an `end`, and may reach a `last`.
    __device__ long first(long first, long bound) const { return cut(first, bound, blockIdx.z); }
    __device__ long end(long first, long end) const { return is_final() ? end : cut(first, end, blockIdx.z + 1); }
    __device__ long last(long first, long last) const {
        return is_final() ? last : cut(first, last, blockIdx.z + 1) - 1;
    }

    // Whether the row's other slices have all posted before.
    template <class... Totals> __device__ bool post(long row, Totals... totals) const {
        if (gridDim.z == 1) return true;
        int number = 0;
        ((place<Totals>(row, number++, blockIdx.z) = totals), ...);
        __threadfence();
        if (atomicAdd(&arrived[row], 1u) < gridDim.z - 1) return false;
        arrived[row] = 0;
        __threadfence();
        return true;
    }

    // `number` is the total's place among those posted.
    template <class Combine, class T> __device__ T fold(Combine combine, T mine, long row, int number) const {
        if (gridDim.z == 1) return mine;
        T total = place<T>(row, number, 0);
        in_batches(
            1, gridDim.z, 1, [&](unsigned slice) { return place<T>(row, number, slice); },
            [&](T later) { total = combine(total, later); });
        return total;
    }

    // The same, for all the threads of a team. Those that find no slice to read bring `neutral`.
    template <class Combine, class T, class Neutral>
    __device__ T fold(Combine combine, T mine, long row, int number, Neutral neutral) const {
        if (gridDim.z == 1) return mine;
        const Team team(blockDim.x);
        team.sync();
        T total = threadIdx.x < gridDim.z ? place<T>(row, number, threadIdx.x) : T(neutral);
        in_batches(
            threadIdx.x + blockDim.x, gridDim.z, blockDim.x, [&](unsigned slice) { return place<T>(row, number, slice); },
            [&](T later) { total = combine(total, later); });
        return team.fold(combine, total);
    }

private:
    long rows, bytes_of_total;
    unsigned *arrived = nullptr;
    char *posts = nullptr;

    __device__ static bool is_final() { return blockIdx.z + 1 == gridDim.z; }

    __device__ static long cut(long first, long bound, long slice) {
        if (slice == 0) return first;
        const long length = bound - first;
        return first + length / gridDim.z * slice + acc2cu::min(slice, length % gridDim.z);
    }

    template <class T> __device__ T &place(long row, int number, unsigned slice) const {
        return ((T *)(posts + number * bytes_of_total))[slice * rows + row];
    }
};

}  // namespace acc2cu
