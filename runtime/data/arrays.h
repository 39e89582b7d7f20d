// How a launcher describes the host's arrays to the runtime.
#pragma once

#include <initializer_list>
#include <stddef.h>

#include "rows.h"

namespace acc2cu {

constexpr int max_rank = 15;
constexpr long unknown_extent = -1;

// Where a directive or a kernel stands in the user's program.
struct Site {
    const char *file, *procedure;
    int line;
};

// What a data clause asks for.
enum Motion {
    copy,
    copyin,
    copyout,
    create,
    present,
    no_create,
    device_data,
    remove,
    update_host,
    update_device,
    // These two concern only the pointer that `Array::held_in` names.
    attach,
    detach
};

// The stride counts elements.
struct Dimension {
    long lower, extent, stride;
};

struct Dimensions {
    Dimension each[max_rank];
};
using LowerBounds = std::initializer_list<long>;

// Subscripts from `first` to `last`, both included.
struct Range {
    long first, last;
};
// So many subscripts from zero on.
inline Range first(long count) { return {0, count - 1}; }

// The smallest block of subscripts that holds all the blocks added to it.
struct Box {
    bool empty = true;
    Range ranges[max_rank];

    void add(const Range *block, int rank);
};

// What gfortran passes for `type(*), dimension(..)`. It is declared here so that only gfortran's
// binary interface is needed, and not its header.
struct Descriptor {
    void *address;
    size_t element_bytes;
    int version;
    signed char rank, attribute;
    short type;
    struct {
        ptrdiff_t lower, extent, stride_bytes;
    } dimensions[max_rank];

    long extent(int dimension) const { return dimensions[dimension].extent > 0 ? dimensions[dimension].extent : 0; }
    // The value of an integer scalar of any kind.
    long integer() const;
    bool is_c_pointer() const;
    bool has_gaps() const;
    long stride(int dimension, const Site &site, const char *name) const;
    Dimensions shape(LowerBounds lower, const Site &site, const char *name, bool is_contiguous = false) const;
};

// What stands in for an optional argument that is absent.
template <class T> T &or_absent(T *given) {
    static thread_local T absent{};
    return given ? *given : absent;
}

// What a kernel does about subscripts that may leave what the device has of an array.
enum class Checks { none, faulting, borrowing };

struct RowTable;
class BorrowedPages;

// One variable of a directive. A scalar has rank 0.
struct Array {
    using Block = std::initializer_list<Range>;

    // `host` is the address of the element at the lower bounds.
    template <class T>
    Array(const char *name, Motion motion, const T *host, std::initializer_list<Dimension> shape = {})
        : Array(name, motion, host, sizeof(T), shape.begin(), shape.size()) {}
    Array(const char *name, Motion motion, const void *host, size_t element_bytes, const Dimension *shape, int rank);
    // With the extents and strides of a descriptor, which has lost the lower bounds.
    template <class T>
    static Array strided(const Site &site, const char *name, Motion motion, const Descriptor &host, LowerBounds lower) {
        return Array(name, motion, host.address, sizeof(T), host.shape(lower, site, name).each, lower.size());
    }
    // The same for one whose first stride kernels take to be 1.
    template <class T>
    static Array contiguous(const Site &site, const char *name, Motion motion, const Descriptor &host,
                            LowerBounds lower) {
        return Array(name, motion, host.address, sizeof(T), host.shape(lower, site, name, true).each, lower.size());
    }
    // For `attach` and `detach`, of the pointer at that address.
    static Array pointer(const char *name, Motion motion, const volatile void *address);

    // The host's pointer to it lies at that address, which may be null. If that is in device data, the clause attaches
    // and detaches the pointer.
    void held_in(const volatile void *address) { holder = (size_t)address; }
    bool is_only_pointer() const { return motion == attach || motion == detach; }

    // The first `count` subscripts each choose a pointer, and their strides are in bytes.
    void through_pointers(int count) { outer_rank = count; }
    // They choose an entry of a list that the host has made; see rows.cpp.
    void through_list(int count) { outer_rank = count, has_listed_rows = true; }
    // New device memory starts as zero.
    void zeroed() { is_zeroed = true; }

    // For `create`. Elements that no region writes must then come back as the host has them.
    void copied_out_later() { is_copied_out_later = true; }

    // Comes before the elements. Nothing confirms that those which it may touch along this dimension exist.
    void may_end_anywhere_along(int dimension) { guessed_dimension = dimension; }

    // Elements that a region certainly touches.
    void reads(Block block);
    void writes(Block block);
    // It writes every one of them, and before it reads it.
    void overwrites(Block block);
    // Elements that it may touch. They are cut to the declared bounds.
    void may_read(Block block);
    void may_write(Block block);
    // The elements that a clause names.
    void section(Block block);
    // A clause names all of them.
    void whole_section();
    // Elements that it may touch, though they may lie outside the section that must be present.
    void may_stray_to(Block block);
    // Nothing bounds its subscripts, and no check sees them leave its section.
    void may_read_past_section() { may_pass_section = true; }
    void may_write_past_section() { may_pass_section = writes_past_section = true; }
    // A device copy that lacks some of the elements that it may touch does not serve alone.
    void overrule_section() { overrules_section = true; }
    // Nothing tells which elements are touched: only a device copy that exists can serve.
    void unbounded() { is_unbounded = true; }
    // Without a copy, it is taken to fill the block of the heap that it lies in, or else that many bytes.
    // After `overrule_section` it is so even with a copy.
    void unbounded_unless_allocated(size_t likely_bytes = 0);
    // Kernels check its subscripts.
    void checked() { is_checked = true; }

    // The device address of the element whose subscripts are all zero.
    template <class T> T *device() const { return (T *)(origin + device_shift); }

    template <class T, int outer, int inner> Rows<T, outer, inner> device_rows() const {
        Rows<T, outer, inner> rows{device_entries - first_entry, host_entries - first_entry, {}};
        for (int d = 0; d < outer; d++) rows.steps[d] = dimensions[d].stride;
        return rows;
    }

    // Whether an `int` holds every offset, and every part of one, that a kernel computes.
    bool has_small_offsets() const;

    const char *name;
    Motion motion;
    size_t element_bytes;
    int rank = 0;
    Dimension dimensions[max_rank];
    // Addresses are integers, since the origin may lie outside the array.
    size_t host, origin, device_shift = 0;
    size_t holder = 0;
    Box touched, written, certain;
    // The elements whose earlier values may be read, or may outlast the region.
    Box needed;
    Box strays;
    bool is_copied_out_later = false, may_pass_section = false, writes_past_section = false;
    bool is_unbounded = false, is_zeroed = false, overrules_section = false, is_checked = false;
    // Its section cannot be trusted, and nothing tells how long it is.
    bool lacks_size = false;
    int guessed_dimension = -1;
    // The host bytes that stand for it in the running region.
    size_t begin = 0, end = 0;
    // Those around them that the same device memory holds, and what lends kernels the rest.
    size_t reach_begin = 0, reach_end = 0;
    // Those bytes are all of a block of the heap.
    bool is_whole_block = false;
    Checks checks = Checks::faulting;
    BorrowedPages *borrowed = nullptr;

    int outer_rank = 0;
    bool has_listed_rows = false, is_row = false;
    const RowTable *row_table = nullptr;
    const long *device_entries = nullptr, *host_entries = nullptr;
    long first_entry = 0;
};

// Of an array and itself: whether two of its rows do.
bool overlap(const Array &a, const Array &b);

// Whether nothing tells what to put on the device for it.
bool has_unknown_size(const Array &array);

using Arrays = std::initializer_list<Array *>;
// Of members in a struct, in bytes.
using Offsets = std::initializer_list<size_t>;

// Whether two of `written` overlap, or one of those and one of `others`.
bool any_overlap(Arrays written, Arrays others);

}  // namespace acc2cu
