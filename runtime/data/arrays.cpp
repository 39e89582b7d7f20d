// Gathers the elements that a directive concerns.
#include "../internal.h"

namespace acc2cu {

void Box::add(const Range *block, int rank) {
    for (int d = 0; d < rank; d++)
        if (block[d].last < block[d].first) return;
    for (int d = 0; d < rank; d++)
        ranges[d] = empty ? block[d] : Range{min(ranges[d].first, block[d].first), max(ranges[d].last, block[d].last)};
    empty = false;
}

long Descriptor::stride(int dimension, const Site &site, const char *name) const {
    const long bytes = dimensions[dimension].stride_bytes, element = element_bytes;
    if (!address) return 0;
    if (bytes % element)
        fail(site,
             "the elements of '%s' lie %ld bytes apart, which is no multiple of their size; copy it to a plain array",
             name, bytes);
    return bytes / element;
}

Dimensions Descriptor::shape(LowerBounds lower, const Site &site, const char *name, bool is_contiguous) const {
    Dimensions shape;
    for (int d = 0; d < (int)lower.size(); d++)
        shape.each[d] = {lower.begin()[d], extent(d), is_contiguous && d == 0 ? 1 : stride(d, site, name)};
    return shape;
}

long Descriptor::integer() const {
    switch (element_bytes) {
    case 1: return *(const signed char *)address;
    case 2: return *(const short *)address;
    case 4: return *(const int *)address;
    default: return *(const long *)address;
    }
}

bool Descriptor::is_c_pointer() const {
    constexpr short cfi_type_cptr = 7;
    return rank == 0 && type == cfi_type_cptr;
}

bool Descriptor::has_gaps() const {
    long bytes = element_bytes;
    for (int d = 0; d < rank; bytes *= extent(d++))
        if (bytes && extent(d) > 1 && dimensions[d].stride_bytes != bytes) return true;
    return false;
}

Array::Array(const char *name, Motion motion, const void *address, size_t element_bytes, const Dimension *shape,
             int rank)
    : name(name), motion(motion), element_bytes(element_bytes), rank(rank), host((size_t)address), origin(host) {
    for (int d = 0; d < rank; d++) {
        dimensions[d] = shape[d];
        origin -= shape[d].lower * shape[d].stride * element_bytes;
    }
    if (rank == 0) section({});
}

Array Array::pointer(const char *name, Motion motion, const volatile void *address) {
    Array pointer(name, motion, (const char *)nullptr);
    pointer.held_in(address);
    return pointer;
}

bool Array::has_small_offsets() const {
    double reach = 0;
    for (int d = 0; d < rank && !touched.empty; d++)
        reach += double(max(abs(touched.ranges[d].first), abs(touched.ranges[d].last)) + 1) * abs(dimensions[d].stride);
    return !is_unbounded && reach < 2147483647;
}

size_t bytes_in(const Array &array, const Box &box) {
    size_t bytes = box.empty ? 0 : array.element_bytes;
    for (int d = 0; d < array.rank && bytes; d++) bytes *= box.ranges[d].last - box.ranges[d].first + 1;
    return bytes;
}

// The bytes that a box covers, once the dimensions whose steps are multiples of `period` are left out.
static size_t width_within(size_t period, const Array &array, const Box &box) {
    size_t width = array.element_bytes;
    for (int d = 0; d < array.rank; d++) {
        const size_t step = abs(array.dimensions[d].stride) * array.element_bytes;
        if (step % period) width += step * (box.ranges[d].last - box.ranges[d].first);
    }
    return width;
}

bool are_interleaved(const Array &a, const Box &of_a, const Array &b, const Box &of_b) {
    if (of_a.empty || of_b.empty) return true;
    const long distance = hull(b, of_b).begin - hull(a, of_a).begin;
    for (const Array *array : {&a, &b})
        for (int d = 0; d < array->rank; d++) {
            const long period = abs(array->dimensions[d].stride) * array->element_bytes;
            if (!period) continue;
            const size_t start = modulo(distance, period);
            if (width_within(period, a, of_a) <= start && start + width_within(period, b, of_b) <= size_t(period))
                return true;
        }
    return false;
}

// A null array that may be touched is not: the program's own test keeps it out.
static void add_within_bounds(Box &box, const Array &array, Array::Block block) {
    if (!array.host) return;
    Range cut[max_rank];
    for (int d = 0; d < array.rank; d++) {
        const Dimension &dimension = array.dimensions[d];
        cut[d] = block.begin()[d];
        if (dimension.extent == unknown_extent || d == array.guessed_dimension) continue;
        cut[d] = {max(cut[d].first, dimension.lower), min(cut[d].last, dimension.lower + dimension.extent - 1)};
    }
    box.add(cut, array.rank);
}

void Array::reads(Block block) {
    for (Box *box : {&touched, &certain, &needed}) box->add(block.begin(), rank);
}

void Array::overwrites(Block block) {
    for (Box *box : {&touched, &certain, &written}) box->add(block.begin(), rank);
}

void Array::writes(Block block) {
    reads(block);
    written.add(block.begin(), rank);
}

void Array::section(Block block) { add_within_bounds(touched, *this, block); }

void Array::whole_section() {
    Range all[max_rank];
    for (int d = 0; d < rank; d++) all[d] = {dimensions[d].lower, dimensions[d].lower + dimensions[d].extent - 1};
    if (host) touched.add(all, rank);
}

void Array::may_stray_to(Block block) { add_within_bounds(strays, *this, block); }

void Array::may_read(Block block) {
    section(block);
    add_within_bounds(needed, *this, block);
}

void Array::may_write(Block block) {
    may_read(block);
    add_within_bounds(written, *this, block);
}

}  // namespace acc2cu
