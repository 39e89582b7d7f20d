// An argument that gfortran would copy, as the host file describes it.
#pragma once

#include <numeric>

#include "../internal.h"

namespace acc2cu {

struct WatchedArgument;

// As in the module `acc2cu_directives`. It has at least one element.
struct SectionLayout {
    int64_t rank, element_bytes, extents[max_rank];
    // Of the first element, and then of the second along each dimension.
    char *addresses[1 + max_rank];
    int64_t may_change;
    void *packed;
    WatchedArgument *watch;
    // Follows the packed elements with their first values, if the original may be a result that is gone by now.
    char *unchanged;

    size_t count() const { return std::accumulate(extents, extents + rank, size_t{1}, std::multiplies<>()); }
    ptrdiff_t step(int dimension) const { return addresses[1 + dimension] - addresses[0]; }
    // Where strides are no whole numbers of elements, a first dimension runs over the pieces of each.
    NativeArray section() const {
        int64_t piece = element_bytes;
        for (int d = 0; d < rank; d++) piece = std::gcd(piece, step(d));
        NativeArray out{addresses[0], 0, (size_t)piece, 0, 0, 0, 0, piece, {}};
        if (piece < element_bytes) {
            if (rank == max_rank) fail(no_site, "a section of rank %d of a component cannot be passed", max_rank);
            out.dimensions[out.rank++] = {1, 1, element_bytes / piece};
        }
        for (int d = 0; d < rank; d++) out.dimensions[out.rank++] = {step(d) / piece, 1, extents[d]};
        return out;
    }
};

// The elements that the host file has named one by one.
struct ElementList {
    std::vector<size_t> addresses;
    size_t element_bytes;
    std::vector<char> values;
};
// This thread's since the last call.
ElementList take_listed_elements();

// The caller frees it.
char *room_for_copy(size_t bytes);
// Tells of `layout.packed`, whose elements come from the layout's section unless they are `gathered`.
void note_copy(const SectionLayout &layout, size_t bytes, std::vector<size_t> gathered);

// It may be null.
void end_watch(WatchedArgument *argument);

// For a packed copy of data on the device. Only the thread's latest ones are kept, since their ends may go unseen.
void watch_copy(Extent copy);
// Unless it `is_unpacked`, its memory has been given out again.
void end_watch_of_copy(const void *copy, bool is_unpacked);

}  // namespace acc2cu
