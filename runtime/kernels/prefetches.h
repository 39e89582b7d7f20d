// A recurrence that a thread runs on global memory, while the elements of later iterations are on their way to the
// first-level cache. nvcc cannot start those loads early by itself, since it takes the stores between for aliases.
#pragma once

#include "async_copies.h"
#include "collectives.h"

namespace acc2cu {

template <int count, int bytes_> struct Addresses {
    static constexpr int bytes = bytes_;
    const void *of[count];
};

// Of elements that have at least four bytes each.
template <class... Elements>
__device__ Addresses<sizeof...(Elements), (sizeof(Elements) + ...)> addresses(const Elements &...elements) {
    return {{&elements...}};
}

template <int threads> class Prefetching {
#if __CUDA_ARCH__ >= 800
    // With more on their way, elements would leave the cache before their use. A full card hides the waits anyway.
    __device__ static int iterations_ahead(int bytes_each) {
        constexpr float room = 16 << 10, most = 8;
        unsigned multiprocessors;
        asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
        const float blocks = fmaxf(__fdividef((float)gridDim.x * gridDim.y * gridDim.z, multiprocessors), 1);
        return fminf(__fdividef(room, blocks * threads * bytes_each), most);
    }

    __device__ static int *unused_word() {
        __shared__ int words[threads];
        return &words[thread_in_block()];
    }

    // A copy to shared memory fills that cache without a wait. On an H100, `prefetch.L1` does no more than `.L2`.
    template <class Found> __device__ static void prefetch(const Found &found) {
#pragma unroll
        for (const void *const address : found.of)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                         :
                         : "r"((unsigned)__cvta_generic_to_shared(unused_word())),
                           "l"(__cvta_generic_to_global(address)));
    }
#else
    __device__ static int iterations_ahead(int) { return 2; }
    // Only the emulator gains by the loads: it stops at an address that a card would.
    template <class Found> __device__ static void prefetch([[maybe_unused]] const Found &found) {
#ifdef ACC2CU_EMULATOR
        for (const void *const address : found.of) (void)*(const volatile char *)address;
#endif
    }
#endif

public:
    // Calls `body(i)` for `trips` values from `index` on, and returns the value after them. `loads(i)` gives the
    // addresses that iteration `i` is the first to load from.
    template <int step, class Index, class Body, class Loads>
    __device__ static Index walk(Index index, long trips, Body body, Loads loads) {
        const int ahead = iterations_ahead(decltype(loads(index))::bytes);
        if (ahead > 0 && trips > ahead) {
#pragma unroll 1
            for (int later = 1; later < ahead; later++) prefetch(loads(index + later * step));
            for (; trips > ahead; trips--, index += step) prefetch(loads(index + ahead * step)), body(index);
            end_batch(), await_batches();
        }
        for (; trips > 0; trips--, index += step) body(index);
        return index;
    }
};

}  // namespace acc2cu
