// Guesses the length of an array of which nothing states one, from the block of the heap that it lies in.
//
// A C file with such a region allocates through the functions below. Nothing notes that a block is freed: a wrong guess
// does no harm, since kernels check their subscripts and only the bytes that they change go back.
#include <algorithm>
#include <cstdlib>

#include "../internal.h"

namespace acc2cu {

// The latest blocks, by the logarithm of their size, so that many small ones do not push out a large one.
struct HeapBlocks {
    static constexpr size_t classes = 48, kept = 256;

    struct Block {
        std::atomic<size_t> begin, bytes, number;
    } blocks[classes][kept];
    std::atomic<size_t> counts[classes], count;
};

namespace {

void *noted(void *memory, size_t bytes) {
    if (!memory || !bytes) return memory;
    HeapBlocks &heap = static_one_per_process<HeapBlocks>();
    const size_t size_class = min<size_t>(63 - __builtin_clzl(bytes), HeapBlocks::classes - 1);
    HeapBlocks::Block &block = heap.blocks[size_class][heap.counts[size_class]++ % HeapBlocks::kept];
    block.begin.store((size_t)memory, std::memory_order_relaxed);
    block.bytes.store(bytes, std::memory_order_relaxed);
    block.number.store(++heap.count, std::memory_order_relaxed);
    return memory;
}

std::optional<Extent> latest_block_holding(size_t address) {
    const HeapBlocks &heap = static_one_per_process<HeapBlocks>();
    std::optional<Extent> found;
    size_t latest = 0;
    for (size_t size_class = 0; size_class < HeapBlocks::classes; size_class++)
        for (size_t at = 0; at < min(heap.counts[size_class].load(), HeapBlocks::kept); at++) {
            const HeapBlocks::Block &block = heap.blocks[size_class][at];
            const Extent extent = {block.begin, block.begin + block.bytes};
            if (extent.holds_byte(address) && block.number > latest) found = extent, latest = block.number;
        }
    return found;
}

int open_dimension(const Array &array) {
    const auto is_open = [](const Dimension &dimension) { return dimension.extent == unknown_extent; };
    const Dimension *const first = array.dimensions, *const end = first + array.rank;
    return std::count_if(first, end, is_open) == 1 ? std::find_if(first, end, is_open) - first : -1;
}

}  // namespace

Box elements_within(const Array &array, Extent memory) {
    Box box;
    const int open = open_dimension(array);
    if (open < 0) return box;
    Range ranges[max_rank];
    for (int d = 0; d < array.rank; d++) {
        const Dimension &dimension = array.dimensions[d];
        ranges[d] = {dimension.lower, dimension.lower + (d == open ? 0 : dimension.extent - 1)};
    }
    Box first_row;
    first_row.add(ranges, array.rank);
    const Extent row = hull(array, first_row);
    const long pitch = array.dimensions[open].stride * array.element_bytes;
    if (first_row.empty || pitch <= 0) return box;
    ranges[open].first -= floor_div(long(row.begin - memory.begin), pitch);
    ranges[open].last += floor_div(long(memory.end - row.end), pitch);
    box.add(ranges, array.rank);
    return box;
}

bool has_unknown_size(const Array &array) {
    if (!array.is_unbounded || !array.host) return array.lacks_size;
    std::lock_guard<std::mutex> lock(data_table().mutex);
    return array.lacks_size || (!copy_for(array) && !is_reachable(array));
}

void Array::unbounded_unless_allocated(size_t likely_bytes) {
    is_unbounded = !overrules_section || touched.empty;
    if (overrules_section ? !host || is_reachable(*this) : !has_unknown_size(*this)) return;
    Array open = *this;
    // The bound of a C parameter is no size.
    if (open_dimension(open) < 0) open.dimensions[0].extent = unknown_extent;
    const Box all = elements_within(open, latest_block_holding(host).value_or(Extent{host, host + likely_bytes}));
    lacks_size = all.empty;
    if (lacks_size) return;
    is_unbounded = false;
    for (Box *box : {&touched, &needed}) box->add(all.ranges, rank);
    if (motion != copyin) written.add(all.ranges, rank);
    std::lock_guard<std::mutex> lock(data_table().mutex);
    guessed_dimension = data_table().holding(hull(*this, touched)) ? -1 : open_dimension(open);
}

}  // namespace acc2cu

extern "C" {
void *acc2cu_noted_malloc(size_t bytes) { return acc2cu::noted(malloc(bytes), bytes); }
void *acc2cu_noted_calloc(size_t count, size_t size) { return acc2cu::noted(calloc(count, size), count * size); }
void *acc2cu_noted_realloc(void *memory, size_t bytes) { return acc2cu::noted(realloc(memory, bytes), bytes); }
void *acc2cu_noted_aligned_alloc(size_t alignment, size_t bytes) {
    return acc2cu::noted(aligned_alloc(alignment, bytes), bytes);
}
int acc2cu_noted_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    const int status = posix_memalign(memory, alignment, bytes);
    if (status == 0) acc2cu::noted(*memory, bytes);
    return status;
}
}
