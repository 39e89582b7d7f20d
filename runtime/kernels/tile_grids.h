// How a launcher covers a nest with tiles: their size, and the slices of their steps where they are too few.
#pragma once

#include "tiles.h"

namespace acc2cu {

// Of these numbers of iterations along each side of a thread, the one whose tiles end soonest. The last fits any nest.
inline int best_part(const Region &region, std::initializer_list<int> parts, long rows, long columns, long layers = 1) {
    // Smaller tiles load more for each operation, and a lone block leaves its multiprocessor idle at times.
    constexpr double loading = 18, fewest_rounds = 1.25;
    const auto time = [&](int part) {
        const long height = part * tile_threads_y, width = part * tile_threads_x, shares = region.multiprocessors();
        const double tiles = (double)((rows + height - 1) / height) * ((columns + width - 1) / width) * layers;
        const bool fits = part != part_of_whole_tiles || (rows >= height && columns >= width);
        return fits ? fmax(ceil(tiles / shares), fewest_rounds) * (part * part + loading) : INFINITY;
    };
    int best = *parts.begin();
    for (const int part : parts) best = time(part) < time(best) ? part : best;
    return best;
}

// The steps of a sum, cut into a slice for each blockIdx.z. The slices of a tile are added in a fixed tree, each node
// by the block that reaches it last. So a result repeats bit for bit.
class TileSlices {
    static constexpr int fan_in = 8, fewest_steps = 256, blocks_per_multiprocessor = 3;
    // Slices start at multiples of this, which keeps their slabs whole and aligned.
    static constexpr long granule = 16;

public:
    static long most(long steps) { return max(steps / fewest_steps, 1L); }

    static dim3 repeated(const Region &region, dim3 grid, long steps) {
        grid.z = max(min(blocks_per_multiprocessor * region.multiprocessors() / count(grid), most(steps)), 1L);
        return grid;
    }

    // Each slice of each of the nest's `iterations` posts `totals` values of that many `bytes`.
    TileSlices(const Region &region, dim3 grid, long iterations, int totals, int bytes) : iterations(iterations) {
        if (grid.z == 1) return;
        arrived = region.arrivals(count(grid));
        posts = region.posts(grid.z * iterations * totals * bytes);
    }

    __device__ bool is_first() const { return blockIdx.z == 0; }
    // This slice's part of the trips from `first` to before `end`.
    __device__ long first(long first, long end) const { return cut(first, end, blockIdx.z); }
    __device__ long end(long first, long end) const { return cut(first, end, blockIdx.z + 1); }

    // Returns true in the one block of a tile whose `sums` then are those of all slices.
    template <class Tile, class T, int part> __device__ bool add_up(const Tile &tile, Carried<T, part> &sums) const {
        unsigned *const counts = arrived + (blockIdx.y * gridDim.x + blockIdx.x) * gridDim.z;
        const auto place = [&](long slice, long row, long column) -> T & {
            return ((T *)posts)[slice * iterations + row * tile.columns + column];
        };
        for (unsigned own = blockIdx.z, span = 1; span < gridDim.z; span *= fan_in) {
            const unsigned first = own - own % (span * fan_in), end = min(first + span * fan_in, gridDim.z);
            if (end - first <= span) continue;
            tile.each([&](long row, long column, T &sum) { place(own, row, column) = sum; }, sums);
            // No other node has that slice for its second.
            if (!is_last_of((end - first + span - 1) / span, counts[first + span])) return false;
            tile.each([&](long row, long column, T &sum) { sum = place(first, row, column); }, sums);
#pragma unroll 1
            for (unsigned slice = first + span; slice < end; slice += span)
                tile.each([&](long row, long column, T &sum) { sum = sum + place(slice, row, column); }, sums);
            own = first;
        }
        return true;
    }

private:
    long iterations;
    unsigned *arrived = nullptr;
    void *posts = nullptr;

    __device__ static long cut(long first, long end, long slice) {
        const long granules = (end - first + granule - 1) / granule;
        return min(first + granules * slice / gridDim.z * granule, end);
    }

    // The last block to arrive then sees what the others have stored.
    __device__ static bool is_last_of(unsigned blocks, unsigned &count) {
        __threadfence();
        __syncthreads();
        const bool is_last = thread_in_tile() == 0 && atomicAdd(&count, 1u) == blocks - 1;
        if (is_last) count = 0;
        if (!__syncthreads_or(is_last)) return false;
        __threadfence();
        return true;
    }
};

}  // namespace acc2cu
