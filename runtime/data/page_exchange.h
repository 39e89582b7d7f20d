// What kernels and the host share when kernels borrow elements. See borrowed_pages.cpp.
#pragma once

#include "arrays.h"

namespace acc2cu {

// Host memory in which kernels ask for pages of the host's data.
struct PageExchange {
    static constexpr unsigned slots = 8192, page_bytes = 512, most_probes = 64;
    // Of the next page, for a struct that is only read and lies in both.
    static constexpr unsigned tail_bytes = 128;

    // The number of the host's page. Zero in a free slot.
    unsigned long long numbers[slots];
    // A bit for each byte of it at which a kernel has used an element.
    unsigned long long used[slots][page_bytes / 64];
    // Only the host writes these, so no atomic operation of the device shares their cache lines.
    volatile int is_filled[slots];
    char pages[slots][page_bytes + tail_bytes];
    volatile int is_asked, has_been_asked;
};

// The instance of a kernel that makes this run's checks. `array` is any of those that it checks.
template <class Kernel> Kernel with_checks(const Array &array, Kernel none, Kernel faulting, Kernel borrowing) {
    return array.checks == Checks::none ? none : array.checks == Checks::faulting ? faulting : borrowing;
}
// Null unless this run's kernels can borrow what lies outside the array's device memory.
PageExchange *page_exchange(const Array &array);

}  // namespace acc2cu
