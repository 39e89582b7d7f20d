// Copies from global to shared memory that go on while a thread computes. Before sm_80 they are plain assignments.
#pragma once

#include <type_traits>

namespace acc2cu {

// The type of what `locate(arguments…)` returns a reference to.
template <class Locate, class... Arguments>
using Located = std::remove_reference_t<decltype((*(Locate *)nullptr)(Arguments()...))>;

// If `is_wanted`. That costs less than a test around the call.
template <class T> __device__ void start_copy(T *to, const T *from, bool is_wanted = true) {
#if __CUDA_ARCH__ >= 800
    constexpr int piece = alignof(T) < 8 ? alignof(T) : 8;
    if constexpr (piece >= 4) {
#pragma unroll
        for (int at = 0; at < (int)sizeof(T); at += piece)
            asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2; }"
                         :
                         : "r"((unsigned)__cvta_generic_to_shared(to) + at), "l"(__cvta_generic_to_global(from) + at),
                           "n"(piece), "r"((int)is_wanted)
                         : "memory");
    } else if (is_wanted) {
        *to = *from;
    }
#else
    if (is_wanted) *to = *from;
#endif
}

// Copies the first `count` of two neighbours that fill 16 aligned bytes. They bypass the first-level cache.
template <class T> __device__ void start_pair_copy(T *to, const T *from, int count) {
    static_assert(2 * sizeof(T) == 16);
#if __CUDA_ARCH__ >= 800
    asm volatile("{ .reg .pred p; setp.gt.s32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16, %2; }"
                 :
                 : "r"((unsigned)__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)),
                   "r"(min(count, 2) * (int)sizeof(T))
                 : "memory");
#else
    for (int at = 0; at < min(count, 2); at++) to[at] = from[at];
#endif
}

// Makes one batch of the copies that the thread has started since the last.
__device__ inline void end_batch() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all the thread's batches but the `latest`. Other threads see their data only after a barrier.
template <int latest = 0> __device__ void await_batches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(latest) : "memory");
#endif
}

}  // namespace acc2cu
