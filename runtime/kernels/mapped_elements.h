// For accesses that may lie outside what the launcher has put on the device.
#pragma once

#include "../data/arrays.h"
#include "intrinsics.h"

namespace acc2cu {

// The bytes that exist, counted from a kernel's pointer to the array.
struct MappedElements {
    long begin, end;

    explicit MappedElements(const Array &array) : begin(array.begin - array.origin), end(array.end - array.origin) {}

    template <class T> __device__ T or_zero(const void *array, const T &element) const {
        return holds(array, &element) ? element : T(0);
    }

    template <class T> __device__ T &checked(const void *array, T &element, const char *fault, int line) const {
        if (!holds(array, &element)) stop(fault, line);
        return element;
    }

private:
    __device__ bool holds(const void *array, const void *element) const {
        const long offset = (const char *)element - (const char *)array;
        return begin <= offset && offset < end;
    }
};

}  // namespace acc2cu
