// Blocks that work on a tile of a nest's iterations, and share what they read through shared memory.
#pragma once

#include "collectives.h"
#include "transposes.h"

namespace acc2cu {

// The loop of a tile, besides the inner one, that a read depends on.
enum Side { by_row, by_column };

// A block of `width` x `height` threads, each with `part` x `part` iterations in its registers. The loop
// inside them runs in its own order, `depth` steps at a time.
template <int width, int height, int part, int depth> class Tile {
    static constexpr int threads = width * height;
    // A thread's iterations come in runs of neighbours, which it reads from a panel with one instruction.
    static constexpr int run = part >= 4 ? part / 2 : part;

    __device__ static int place(int at, int thread, int count) { return (at / run * count + thread) * run + at % run; }
    __device__ static int row_in_tile(int r) { return place(r, threadIdx.y, height); }
    __device__ static int column_in_tile(int c) { return place(c, threadIdx.x, width); }

    // What `read(trip, step)` gives along one side, for `depth` steps. `along_steps` if those are neighbours in memory.
    template <Side side, bool along_steps, class Read> struct Panel {
        using T = decltype((*(Read *)nullptr)(0L, 0L));
        static constexpr int edge = (side == by_row ? height : width) * part,
                             share = (edge * depth + threads - 1) / threads;
        // The padding spreads the stores over the banks.
        struct alignas(16) Slab {
            T at[depth][edge > 1 ? edge + 4 : 1];
        };

        Read read;
        long first, trips;
        T fetched[share];

        __device__ static Slab &slab(int which) {
            __shared__ Slab both[2];
            return both[which];
        }

        template <class Visit> __device__ static void for_share(Visit visit) {
#pragma unroll
            for (int own = 0; own < share; own++) {
                const unsigned at = threadIdx.y * width + threadIdx.x + own * threads;
                if (edge * depth % threads == 0 || at < edge * depth)
                    visit(own, along_steps ? at / depth : at % edge, along_steps ? at % depth : at / edge);
            }
        }

        __device__ void fetch(long done, long steps, bool is_inside) {
            if (is_inside)
                for_share([&](int own, int at, int step) { fetched[own] = read(first + at, done + step); });
            else
                for_share([&](int own, int at, int step) {
                    fetched[own] = first + at < trips && done + step < steps ? read(first + at, done + step) : T();
                });
        }

        __device__ void publish(int which) {
            for_share([&](int own, int at, int step) { slab(which).at[step][at] = fetched[own]; });
        }

        __device__ T get(int which, int step, int r, int c) const {
            return slab(which).at[step][side == by_row ? row_in_tile(r) : column_in_tile(c)];
        }
    };

    template <class Visit> __device__ void for_part(Visit visit) const {
#pragma unroll
        for (int r = 0; r < part; r++)
#pragma unroll
            for (int c = 0; c < part; c++) visit(r, c, top + row_in_tile(r), left + column_in_tile(c));
    }

    const long top, left, rows, columns;

public:
    __device__ Tile(dim3 first_block, long rows, long columns)
        : top((first_block.y + blockIdx.y) * long(height * part)),
          left(blockIdx.x * long(width * part)),
          rows(rows),
          columns(columns) {}

    // Calls `body(r, c, row, column)` for each of the thread's iterations.
    template <class Body> __device__ void each(Body body) const {
        for_part([&](int r, int c, long row, long column) {
            if (row < rows && column < columns) body(r, c, row, column);
        });
    }

    template <Side side, bool along_steps, class Read>
    __device__ Panel<side, along_steps, Read> panel(Read read) const {
        return {read, side == by_row ? top : left, side == by_row ? rows : columns, {}};
    }

    // Calls `body(r, c, row, column, step, an element of each panel…)`, for iterations past the nest's edge too.
    // The next slab is on its way from memory while this one is used.
    template <class Body, class... Panels> __device__ void sweep(long steps, Body body, Panels... panels) const {
        const bool is_whole = top + height * part <= rows && left + width * part <= columns;
        (panels.fetch(0, steps, is_whole && depth <= steps), ...);
        int which = 0;
        for (long done = 0; done < steps; done += depth, which ^= 1) {
            (panels.publish(which), ...);
            __syncthreads();
            (panels.fetch(done + depth, steps, is_whole && done + 2 * depth <= steps), ...);
            const auto take = [&](int step) {
                for_part([&](int r, int c, long row, long column) {
                    body(r, c, row, column, done + step, panels.get(which, step, r, c)...);
                });
            };
            if (done + depth <= steps) {
#pragma unroll 8
                for (int step = 0; step < depth; step++) take(step);
            } else {
#pragma unroll 1
                for (int step = 0; step < steps - done; step++) take(step);
            }
        }
    }
};

}  // namespace acc2cu
