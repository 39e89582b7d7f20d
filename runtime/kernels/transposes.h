// Blocks that turn a square of what they read in shared memory, so that their loads and their stores both coalesce.
#pragma once

#include "collectives.h"

namespace acc2cu {

constexpr int square_edge = 32, square_threads_y = 8;

// One for each read, since each has a type of its own.
template <class Read> __device__ auto &square_of(const Read &read) {
    __shared__ decltype(read(0L, 0L)) square[square_edge][square_edge + 1];
    return square;
}

// Calls `body(row, column, what each read gives…)` over a square of iterations, with a warp along a row. For
// the reads a warp goes down a column, since that is how their elements lie in memory.
template <class Body, class... Reads>
__device__ void with_transposed(dim3 first_block, long rows, long columns, Body body, Reads... reads) {
    const long top = (first_block.y + blockIdx.y) * long(square_edge), left = blockIdx.x * long(square_edge);
    const bool is_whole = top + square_edge <= rows && left + square_edge <= columns;
    const auto for_lines = [&](bool has_lane, long lines, auto visit) {
        if (is_whole) {
#pragma unroll
            for (int line = 0; line < square_edge; line += square_threads_y) visit(line + threadIdx.y);
        } else if (has_lane) {
            for (int line = threadIdx.y; line < min<long>(lines, square_edge); line += square_threads_y) visit(line);
        }
    };
    const int lane = threadIdx.x;
    for_lines(top + lane < rows, columns - left,
              [&](int line) { ((square_of(reads)[line][lane] = reads(top + lane, left + line)), ...); });
    __syncthreads();
    for_lines(left + lane < columns, rows - top,
              [&](int line) { body(top + line, left + lane, square_of(reads)[lane][line]...); });
}

}  // namespace acc2cu
