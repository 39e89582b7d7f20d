// The device memory of one compute region.
#pragma once

#include "table.h"

namespace acc2cu {

// rows.cpp

std::vector<Array> rows_of(Array &table, const Site &site);
// The pointers themselves: the table, and for more than one level the tables that it points at.
std::vector<Array> pointers_of(const Array &table, Motion motion);

struct RowTable {
    std::vector<Array> rows;
    std::vector<long> entries = {};
    // In order of their beginnings.
    std::vector<Extent> extents = {};

    // Once the rows are mapped.
    void list(Array &array);
};

// mapping.cpp

// Device memory that lasts for one region, for arrays that no device copy holds.
struct Staging {
    Extent host;
    size_t shift;
    void *memory;
    std::vector<Array> arrays;
    // The parts that do have a device copy, which is their home.
    std::vector<DeviceCopy> present_parts;
    // A second copy on the device, where only the bytes that change may go back.
    char *original = nullptr;
};
std::vector<Staging> map_arrays(const std::vector<Array *> &arrays, bool follows_pointers, const Site &site);
void unmap(const Staging &staging, const Site &site);
// The one that serves an array which must be present, if any. Callers hold the table's mutex.
DeviceCopy *copy_for(const Array &array);
// The copy that a directive has made of a section of this array, if that would serve the region.
DeviceCopy *section_of(const Array &array);
void copy_on_device(Extent host, size_t to_shift, size_t from_shift, const Site &site, const char *name);
// Whether it is device or managed memory, which needs no copy.
bool is_reachable(const Array &array);
[[noreturn]] void fail_absent(const Site &site, const Array &array);

// sizes.cpp

// It may be one that has been freed, and it is only one of those that files with directives have allocated.
std::optional<Extent> heap_block_holding(Extent host);
// That block, or else the declared array.
std::optional<Extent> allocation_of(const Array &array, Extent section);
// For an array of which one extent is unknown: all that lie in that memory.
Box elements_within(const Array &array, Extent memory);

// guesses.cpp

bool is_readable(size_t address);
// The part of `range` around `inside` that has no unreadable page.
Extent readable_around(size_t inside, Extent range);
// Whether the box may reach past the array's end.
bool is_guess(const Array &array, const Box &box);
void cut_to_readable(Array &array);
// Into a device copy, which may be a neighbour's that the region has written too.
void merge_changes(const Staging &staging, Extent host, size_t home_shift, const Site &site, const char *name);
void download_changes(const Staging &staging, const Array &array, Extent host, const Site &site);

}  // namespace acc2cu
