// How a launcher describes the host's arrays to the runtime.
#pragma once

#include <initializer_list>
#include <stddef.h>

namespace acc2cu {

constexpr int max_rank = 15;
constexpr long unknown_extent = -1;

// Where a directive or a kernel stands in the user's program.
struct Site {
    const char *file, *procedure;
    int line;
};

// What a data clause asks for.
enum Motion { copy, copyin, copyout, create, present, device_data, remove, update_host, update_device };

// The stride counts elements.
struct Dimension {
    long lower, extent, stride;
};

// Subscripts from `first` to `last`, both included.
struct Range {
    long first, last;
};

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
    long stride(int dimension, const Site &site, const char *name) const;
};

// One variable of a directive. A scalar has rank 0.
struct Array {
    using Block = std::initializer_list<Range>;

    // `host` is the address of the element at the lower bounds.
    template <class T>
    Array(const char *name, Motion motion, const T *host, std::initializer_list<Dimension> shape = {})
        : Array(name, motion, host, sizeof(T), shape) {}
    Array(const char *name, Motion motion, const void *host, size_t element_bytes, std::initializer_list<Dimension> shape);

    // Elements that a region certainly touches.
    void reads(Block block);
    void writes(Block block);
    // Elements that it may touch. They are cut to the declared bounds.
    void may_read(Block block);
    void may_write(Block block);
    // The elements that a clause names.
    void section(Block block) { may_read(block); }
    // Nothing tells which elements are touched: only a device copy that exists can serve.
    void unbounded() { is_unbounded = true; }

    // The device address of the element whose subscripts are all zero.
    template <class T> T *device() const { return (T *)(origin + device_shift); }

    const char *name;
    Motion motion;
    size_t element_bytes;
    int rank = 0;
    Dimension dimensions[max_rank];
    // Addresses are integers, since the origin may lie outside the array.
    size_t host, origin, device_shift = 0;
    Box touched, written, certain;
    bool is_unbounded = false;
    // The host bytes that stand for it in the running region.
    size_t begin = 0, end = 0;
};

inline bool overlap(const Array &a, const Array &b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace acc2cu
