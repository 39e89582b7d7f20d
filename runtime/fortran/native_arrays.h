// gfortran's own descriptors, and the calls by which it packs sections.
#pragma once

#include "../data/table.h"

namespace acc2cu {

// The descriptor that gfortran keeps for itself.
struct NativeArray {
    char *address;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[max_rank];

    // Of a pointer. One to a scalar is only an address.
    static size_t bytes_of_rank(int rank) {
        return rank ? offsetof(NativeArray, dimensions) + rank * sizeof dimensions[0] : sizeof address;
    }
    ptrdiff_t extent(int dimension) const { return dimensions[dimension].upper - dimensions[dimension].lower + 1; }
    // Its own elements, or as many without gaps at `packed`.
    Descriptor described(void *packed = nullptr) const;
    // 0 if it has no gaps.
    size_t bytes_to_pack() const;
};

// assignments.cpp

// As Fortran's assignment, between any kinds of memory.
void assign_section(const Descriptor &target, const Descriptor &source);

// linked_data.cpp

// Whether the pointers of the region that is starting lead to that byte of the host's.
bool is_linked(size_t address);

// packed_sections.cpp

// Before the table is searched for those bytes.
void place_packed_sections(DataTable &table, Extent host);
// For any memory that is about to be freed.
void end_packed_section(void *memory);
extern "C" void *_gfortran_internal_pack(const NativeArray *section);
extern "C" void _gfortran_internal_unpack(const NativeArray *section, void *packed);

// watched_arguments.cpp

// For an array of a directive that has no device copy.
void check_watched_arguments(DataTable &table, Extent host);

}  // namespace acc2cu
