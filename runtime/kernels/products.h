// Sums of products in double precision, on the tensor cores. PTX gives an `mma` on doubles the precision of `fma`, so
// this is only for programs whose flags allow those. It leaves the order of its four terms open, and an H100 adds them
// in turn.
#pragma once

#include "tile_grids.h"

namespace acc2cu {

// The two factors of a term. Each depends only on the panels of its own side.
struct Factors {
    double of_row, of_column;
};

#if __CUDA_ARCH__ >= 800

// As PTX's `mma` wants its operands. For four steps at once, a lane holds step `lane % 4` of one row or column out of
// each eight. A warp has all the tile's rows, and every fourth group of eight columns.
template <int part_, int stages_> struct MatrixLayout {
    static constexpr int part = part_, depth = part > 4 ? 8 : 16, stages = stages_, steps_at_once = 4;
    static constexpr bool keeps_pairs = true;

    template <Side side> struct EdgeOf {
        static constexpr int length = Edge<side, part>::length, between_groups = side == by_row ? 8 : warp_size;

        __device__ static int first_group() { return side == by_row ? 0 : thread_in_tile() / warp_size * 8; }
        __device__ static int place_of(int own) {
            const unsigned lane = thread_in_tile() % warp_size;
            if (side == by_row) return own * between_groups + lane / 4;
            return first_group() + own / 2 * between_groups + lane % 4 * 2 + own % 2;
        }
        static constexpr int operands = side == by_row ? part : part / 2;
        __device__ static int place_of_operand(int own) {
            return first_group() + own * between_groups + thread_in_tile() % warp_size / 4;
        }
    };

    // It lies as in global memory, but for an exclusive or that spreads each read over the banks.
    template <class T, Side side, Contiguity contiguity> struct alignas(16) Slab {
        static constexpr int length = EdgeOf<side>::length;
        T elements[depth * length];

        __device__ static unsigned slot_of(unsigned at) { return at; }
        __device__ static unsigned held_in(unsigned slot) { return slot; }
        __device__ static unsigned offset(unsigned at, unsigned step) {
            const unsigned plain = contiguity == along_steps ? at * depth + step : step * length + at;
            const unsigned line = contiguity == along_edge ? step % 4 : depth == 8 ? at / 2 % 2 : at % 4;
            return sizeof(T) * (plain ^ line * 4);
        }
        // The offset of a sum of two places that have no bit in common.
        __device__ static unsigned moved(unsigned from, unsigned by) {
            constexpr unsigned mixed = 16 * sizeof(T);
            return (from ^ by % mixed) + by / mixed * mixed;
        }
        __device__ static unsigned own_offset() {
            return offset(EdgeOf<side>::place_of_operand(0), thread_in_tile() % 4);
        }

        __device__ void read(T (&held)[part], unsigned own, int step) const {
#pragma unroll
            for (int at = 0; at < EdgeOf<side>::operands; at++)
                held[at] =
                    *(const T *)((const char *)this + moved(own, offset(EdgeOf<side>::between_groups * at, step)));
        }
    };
};

// Adds four steps' products to two rows of two sums in each lane.
__device__ inline void multiply_add(double *upper, double *lower, const double *of_rows, double of_column) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(of_rows[0]), "d"(of_rows[1]), "d"(of_column));
#else
    const auto add_to = [&](double *sums, double of_row) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[0]), "+d"(sums[1])
            : "d"(of_row), "d"(of_column));
    };
    add_to(upper, of_rows[0]), add_to(lower, of_rows[1]);
#endif
}

template <int part, int stages> struct ProductTile : BasicTile<MatrixLayout<part, stages>> {
    using BasicTile<MatrixLayout<part, stages>>::BasicTile;

    // Adds the product of `factors(an element of each panel…)` to the sums, for each step.
    template <class Body, class... Panels>
    __device__ void multiply(long steps, Body factors, Carried<double, part> &sums, Panels &...panels) const {
        const auto take = [&](int set, long, int steps_left) {
            // Of the two zeros, only a negative term leaves every sum as it is.
            const bool exists = steps_left >= 4 || (int)(thread_in_tile() % 4) < steps_left;
            double of_rows[part], of_columns[part / 2];
#pragma unroll
            for (int r = 0; r < part; r++) of_rows[r] = exists ? factors(panels.of(set, r, 0)...).of_row : -0.0;
#pragma unroll
            for (int c = 0; c < part / 2; c++)
                of_columns[c] = exists ? factors(panels.of(set, 0, c)...).of_column : 0.0;
#pragma unroll
            for (int r = 0; r < part; r += 2)
#pragma unroll
                for (int c = 0; c < part; c += 2)
                    multiply_add(&sums.values[r][c], &sums.values[r + 1][c], &of_rows[r], of_columns[c / 2]);
        };
        if ((panels.allows_pairs() && ...))
            this->template in_slabs<true>(steps, take, panels...);
        else
            this->template in_slabs<false>(steps, take, panels...);
    }
};

#else

// Older cards and the emulator get the same bits from the chain itself. Its slabs are padded, so it has fewer.
template <int part, int stages> struct ProductTile : Tile<part, 8, 2> {
    using Tile<part, 8, 2>::BasicTile;

    template <class Body, class... Panels>
    __device__ void multiply(long steps, Body factors, Carried<double, part> &sums, Panels &...panels) const {
        const auto add_term = [&](double &sum, decltype(panels.of(0, 0, 0))... elements) {
            const Factors term = factors(elements...);
            sum = fma(term.of_row, term.of_column, sum);
        };
        this->sweep(steps, add_term, sums, panels...);
    }
};

#endif

}  // namespace acc2cu
