// A thread's own array, where that is too big for its stack.
#pragma once

#include "collectives.h"

namespace acc2cu {

// Numbers the slices of a workspace in which each thread's array lies in one piece.
__device__ inline long thread_in_grid() {
    return block_in_grid() * (blockDim.x * blockDim.y * blockDim.z) + thread_in_block();
}

// The arrays of a block's `threads` lie element by element side by side, so that a warp's accesses coalesce.
template <class T, int threads> class OwnArray {
public:
    __device__ OwnArray(T *workspace, long count)
        : first(workspace + block_in_grid() * threads * count + thread_in_block()) {}

    __device__ T &operator[](long at) const { return first[at * threads]; }

private:
    T *first;
};

}  // namespace acc2cu
