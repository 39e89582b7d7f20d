// For accesses that may lie outside what the launcher has put on the device.
#pragma once

#include <cuda_runtime.h>

#include "../data/page_exchange.h"
#include "intrinsics.h"

namespace acc2cu {

// What stands for those bytes of the host's. Null if they do not fit a page, or there is no room.
__device__ inline char *borrow(PageExchange &exchange, size_t address, unsigned bytes, bool is_constant) {
    const unsigned long long number = address / PageExchange::page_bytes;
    const unsigned within = address % PageExchange::page_bytes;
    if (!number || within + bytes > PageExchange::page_bytes + is_constant * PageExchange::tail_bytes) return nullptr;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (unsigned probe = 0; probe < PageExchange::most_probes; probe++) {
        const unsigned slot = ((unsigned)number + probe * 1031) % PageExchange::slots;
        const unsigned long long found = atomicCAS(&exchange.numbers[slot], 0ULL, number);
        if (found && found != number) continue;
        atomicOr(&exchange.used[slot][within / 64], 1ULL << within % 64);
        while (!exchange.is_filled[slot]) exchange.is_asked = exchange.has_been_asked = 1;
        __threadfence_system();
        return exchange.pages[slot] + within;
    }
    return nullptr;
}

// The bytes that exist, counted from a kernel's pointer to the array.
class MappedElements {
public:
    explicit MappedElements(const Array &array)
        : mapped(has_margins(array) ? Bytes(array, array.reach_begin, array.reach_end)
                                    : Bytes(array, array.begin, array.end)),
          reachable(array.reach_end ? Bytes(array, array.reach_begin, array.reach_end) : mapped),
          host(array.origin),
          device(array.device<char>()),
          exchange(page_exchange(array)) {}

    template <class T> __device__ T or_zero(const void *array, const T &element) const {
        return mapped.holds(offset_of(array, &element)) ? element : T(0);
    }

    // Whether the device's own memory has it. A block's private bins hold only what is mapped.
    __device__ bool reaches(const void *array, const volatile void *element) const {
        const Bytes allowed = array == device ? reachable : mapped;
        return allowed.holds(offset_of(array, element));
    }

    // The element, wherever it is. A kernel that cannot borrow a missing one faults, and the launcher explains that.
    template <Checks checks, class T> __device__ T &checked(const void *array, T &element) const {
        if constexpr (checks == Checks::none) return element;
        const long offset = offset_of(array, &element);
        if constexpr (checks == Checks::borrowing) return mapped.holds(offset) ? element : *find<T>(offset);
        // Without a branch, a loop's loads can still overlap.
        const bool is_there = std::is_const_v<T> ? reachable.holds(offset) : reaches(array, &element);
        return *(T *)((const char *)array + (is_there ? offset : nowhere));
    }

private:
    struct Bytes {
        Bytes(const Array &array, size_t begin, size_t end) : first(begin - array.origin), count(end - begin) {}
        __device__ bool holds(long offset) const { return (size_t)offset - first < count; }

        size_t first, count;
    };

    // Only a device copy has a reach that begins somewhere.
    static bool has_margins(const Array &array) { return !array.is_checked && array.reach_begin; }

    __device__ static long offset_of(const void *array, const volatile void *element) {
        return (const char *)element - (const char *)array;
    }

    template <class T> __device__ T *find(long offset) const {
        if (reachable.holds(offset)) return (T *)(device + offset);
        char *const lent = borrow(*exchange, host + offset, sizeof(T), std::is_const_v<T>);
        if (!lent) __trap();
        return (T *)lent;
    }

    Bytes mapped, reachable;
    size_t host;
    char *device;
    PageExchange *exchange;
    // So far from any array that neither global nor shared memory lies there. The compiler must not know it.
    long nowhere = (1L << 47) + (1L << 23);
};

}  // namespace acc2cu
