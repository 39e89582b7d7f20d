// What CUDA Fortran's kernels call.
#pragma once

#include "collectives.h"

namespace acc2cu {

// Deals out a block's dynamic shared memory, each array aligned to its element.
class SharedMemory {
public:
    template <class T> __device__ T *take(long count) {
#ifdef ACC2CU_EMULATOR
        char *const block = emulator::dynamic_shared_memory();
#else
        extern __shared__ __align__(16) char block[];
#endif
        const int start = (used + sizeof(T) - 1) / sizeof(T) * sizeof(T);
        used = start + max(count, 0L) * sizeof(T);
        return (T *)(block + start);
    }

private:
    int used = 0;
};

constexpr unsigned all_lanes = ~0u;

// Fortran counts lanes from 1.
template <class T> __device__ T shuffle_from(unsigned lanes, T value, int lane, int width = warp_size) {
    return shuffle(lanes, value, (thread_in_block() % warp_size & -width) + (lane - 1 & width - 1));
}
template <class T> __device__ T shuffle_down(unsigned lanes, T value, int distance, int width = warp_size) {
    const int lane = thread_in_block() % warp_size;
    return shuffle(lanes, value, (lane & width - 1) + distance < width ? lane + distance : lane);
}
template <class T> __device__ T shuffle_up(unsigned lanes, T value, int distance, int width = warp_size) {
    const int lane = thread_in_block() % warp_size;
    return shuffle(lanes, value, (lane & width - 1) >= distance ? lane - distance : lane);
}
template <class T> __device__ T shuffle_xor(unsigned lanes, T value, int mask, int width = warp_size) {
    const int lane = thread_in_block() % warp_size;
    return shuffle(lanes, value, (lane ^ mask) <= (lane | width - 1) ? lane ^ mask : lane);
}

}  // namespace acc2cu
