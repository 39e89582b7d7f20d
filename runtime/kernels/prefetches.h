// A recurrence that a thread runs on global memory, while the elements of later iterations are on their way to the
// first-level cache. nvcc cannot start those loads early by itself, since it takes the stores between for aliases.
#pragma once

#include "async_copies.h"
#include "collectives.h"

namespace acc2cu {

template <int count_, int bytes_> struct Addresses {
    static constexpr int count = count_, bytes = bytes_;
    const void *of[count];
};

// Of elements that have at least four bytes each.
template <class... Elements>
__device__ Addresses<sizeof...(Elements), (sizeof(Elements) + ...)> addresses(const Elements &...elements) {
    return {{&elements...}};
}

// Only a copy to shared memory fills that cache without a wait: on an H100, `prefetch.L1` does no more than `.L2`.
// Nothing reads the copies, but each needs a word of its own until it has arrived.
template <int threads> class Prefetching {
    static constexpr int words_each = (2 << 10) / threads, furthest = 8;
    // The iterations whose copies have room at once.
    template <class Found>
    static constexpr int slots = words_each < furthest * Found::count ? words_each / Found::count : furthest;

#if __CUDA_ARCH__ >= 800
    // With more on their way, elements would leave the cache before their use. A full card hides the waits anyway.
    template <class Found> __device__ static int iterations_ahead() {
        constexpr float room = 16 << 10;
        unsigned multiprocessors;
        asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
        const float blocks = fmaxf(__fdividef((float)gridDim.x * gridDim.y * gridDim.z, multiprocessors), 1);
        return fminf(__fdividef(room, blocks * threads * Found::bytes), slots<Found>);
    }

    __device__ static unsigned own_word(int number) {
        __shared__ int words[words_each][threads];
        return __cvta_generic_to_shared(&words[number][thread_in_block()]);
    }

    // These do not claim to change memory, so nvcc still keeps in registers what an iteration has stored.
    template <class Found> __device__ static void prefetch(const Found &found, int &slot) {
        asm volatile("cp.async.wait_group %0;" : : "n"(slots<Found> - 1));
#pragma unroll
        for (int at = 0; at < Found::count; at++)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                         :
                         : "r"(own_word(slot * Found::count + at)), "l"(__cvta_generic_to_global(found.of[at])));
        asm volatile("cp.async.commit_group;");
        slot = slot + 1 < slots<Found> ? slot + 1 : 0;
    }
#else
    template <class Found> __device__ static int iterations_ahead() { return slots<Found>; }
    // Only the emulator gains by the loads: it stops at an address that a card would.
    template <class Found> __device__ static void prefetch([[maybe_unused]] const Found &found, int &) {
#ifdef ACC2CU_EMULATOR
        for (const void *const address : found.of) (void)*(const volatile char *)address;
#endif
    }
#endif

public:
    // Calls `body(i)` for `trips` values from `index` on, and returns the value after them. `loads(i)` gives the
    // addresses that iteration `i` is the first to load from.
    template <int step, class Index, class Body, class Loads>
    __device__ static Index walk(Index index, long trips, Body body, [[maybe_unused]] Loads loads) {
        using Found = decltype(loads(index));
        if constexpr (slots<Found> > 0) {
            const int ahead = iterations_ahead<Found>();
            if (ahead > 0 && trips > ahead) {
                int slot = 0;
#pragma unroll 1
                for (int later = 1; later < ahead; later++) prefetch(loads(index + later * step), slot);
                for (; trips > ahead; trips--, index += step) prefetch(loads(index + ahead * step), slot), body(index);
                await_batches();
            }
        }
        for (; trips > 0; trips--, index += step) body(index);
        return index;
    }
};

}  // namespace acc2cu
