// An array whose size only the running thread knows: Fortran's automatic array, and C's of variable length.
#pragma once

#include "intrinsics.h"

namespace acc2cu {

// A small one lies on the thread's stack, and a larger one on the device's heap, which the launcher must reserve.
template <class T, long buffer_bytes = 1024> class Automatic {
public:
    __device__ explicit Automatic(long count) : elements(count <= capacity ? (T *)buffer : from_heap(count)) {}
    Automatic(const Automatic &) = delete;
    __device__ ~Automatic() {
        if (elements != (T *)buffer) free_on_device(elements);
    }

    __device__ T *get() const { return elements; }
    __device__ T &operator[](long at) const { return elements[at]; }

private:
    static constexpr long capacity = buffer_bytes / sizeof(T);

    __device__ static T *from_heap(long count) {
        T *const memory = size_t(count) <= ~size_t(0) / sizeof(T) ? (T *)malloc_on_device(count * sizeof(T)) : nullptr;
        if (memory) return memory;
        printf(
            "acc2cu: error: the device's heap has no room for an automatic array of %ld elements; set "
            "NV_ACC_CUDA_HEAPSIZE to more bytes\n",
            count);
        __trap();
        return nullptr;
    }

#ifdef ACC2CU_EMULATOR
    static void *malloc_on_device(size_t bytes) { return emulator::malloc_in_kernel(bytes); }
    static void free_on_device(void *memory) { emulator::free_in_kernel(memory); }
#else
    __device__ static void *malloc_on_device(size_t bytes) { return malloc(bytes); }
    __device__ static void free_on_device(void *memory) { free(memory); }
#endif

    alignas(T) char buffer[buffer_bytes];
    T *const elements;
};

}  // namespace acc2cu
