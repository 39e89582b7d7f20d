// How a kernel finds its part of a workspace.
#pragma once

#include "../allocation/workspace.h"
#include "loops.h"
#include "teams.h"
#include "user_kernels.h"

namespace acc2cu {

// Numbers the slices of a workspace in which each thread's array lies in one piece.
__device__ inline long thread_in_grid() {
    return block_in_grid() * (blockDim.x * blockDim.y * blockDim.z) + thread_in_block();
}

// The first element of this thread's array. Those of a block's `threads` lie element by element side by side, so that a
// warp's accesses coalesce.
template <int threads, class T> __device__ T *interleaved(T *workspace, long count) {
    return workspace + block_in_grid() * threads * count + thread_in_block();
}

// Such an array, for subscripts that count its own elements.
template <class T, int threads> class OwnArray {
public:
    __device__ OwnArray(T *workspace, long count) : first(interleaved<threads>(workspace, count)) {}

    __device__ T &operator[](long at) const { return first[at * threads]; }

private:
    T *first;
};

template <class T> __device__ T *shared_copy(TeamCopies<T> copies, long count) {
    return (T *)(SharedMemory().take<char>(0) + copies.shared_offset) + threadIdx.y * count;
}

// The first element of this team's array.
template <class T> __device__ T *of_team(TeamCopies<T> copies, long count) {
    return copies.in_workspace ? copies.in_workspace + team_in_grid() * count : shared_copy(copies, count);
}

// The same, for a kernel whose arrays fit the shared memory of any card from compute capability 8.0 on. Accesses are
// about twice as fast where nvcc knows which memory they go to.
template <class T> __device__ T *in_shared_memory(TeamCopies<T> copies, long count) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 800
    return of_team(copies, count);
#else
    if (copies.in_workspace) __trap();
    return shared_copy(copies, count);
#endif
}

// For a kernel whose compact variant runs only if its arrays fit.
template <class Offset, class T> __device__ T *shared_if_compact(TeamCopies<T> copies, long count) {
    return is_compact<Offset> ? in_shared_memory(copies, count) : of_team(copies, count);
}

}  // namespace acc2cu
