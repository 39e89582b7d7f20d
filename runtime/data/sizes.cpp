// Guesses the length of an array of which nothing states one, from the block of the heap that it lies in.
//
// A C file whose directives concern pointers allocates through the functions below. Nothing notes that a block is
// freed: a wrong guess does no harm, since only the bytes that kernels change go back.
#include <algorithm>
#include <cstdlib>

#include "../internal.h"

namespace acc2cu {

// By the logarithm of their size, and then by their address in units of that size. Live blocks seldom share a place.
struct HeapBlocks {
    static constexpr size_t classes = 48, places = 16384;

    struct Block {
        std::atomic<size_t> begin, bytes, number;
    } blocks[classes][places];
    // A bit for each class that has any.
    std::atomic<size_t> used_classes, count;
};

namespace {

void *noted(void *memory, size_t bytes) {
    if (!memory || !bytes) return memory;
    HeapBlocks &heap = static_one_per_process<HeapBlocks>();
    const size_t size_class = min<size_t>(63 - __builtin_clzl(bytes), HeapBlocks::classes - 1);
    if (!(heap.used_classes >> size_class & 1)) heap.used_classes |= size_t(1) << size_class;
    HeapBlocks::Block &block = heap.blocks[size_class][((size_t)memory >> size_class) % HeapBlocks::places];
    block.begin.store((size_t)memory, std::memory_order_relaxed);
    block.bytes.store(bytes, std::memory_order_relaxed);
    block.number.store(++heap.count, std::memory_order_relaxed);
    return memory;
}

int open_dimension(const Array &array) {
    const auto is_open = [](const Dimension &dimension) { return dimension.extent == unknown_extent; };
    const Dimension *const first = array.dimensions, *const end = first + array.rank;
    return std::count_if(first, end, is_open) == 1 ? std::find_if(first, end, is_open) - first : -1;
}

}  // namespace

std::optional<Extent> heap_block_holding(Extent host) {
    const HeapBlocks &heap = static_one_per_process<HeapBlocks>();
    std::optional<Extent> found;
    size_t latest = 0;
    for (size_t classes = heap.used_classes; classes; classes &= classes - 1) {
        const size_t size_class = __builtin_ctzl(classes);
        // A block is shorter than two units.
        for (size_t back = 0; back <= 2; back++) {
            const auto &block = heap.blocks[size_class][((host.begin >> size_class) - back) % HeapBlocks::places];
            const Extent extent = {block.begin, block.begin + block.bytes};
            if (extent.holds_byte(host.begin) && block.number > latest) found = extent, latest = block.number;
        }
    }
    return found && found->holds(host) ? found : std::nullopt;
}

std::optional<Extent> allocation_of(const Array &array, Extent section) {
    if (const std::optional<Extent> block = heap_block_holding(section)) return block;
    const auto is_open = [](const Dimension &dimension) { return dimension.extent == unknown_extent; };
    if (array.guessed_dimension >= 0 || std::any_of(array.dimensions, array.dimensions + array.rank, is_open))
        return std::nullopt;
    Array whole = array;
    whole.whole_section();
    const Extent declared = hull(whole, whole.touched);
    return Extent{min(declared.begin, section.begin), max(declared.end, section.end)};
}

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
    const Box all =
        elements_within(open, heap_block_holding({host, host + 1}).value_or(Extent{host, host + likely_bytes}));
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
