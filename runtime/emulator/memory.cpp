// The cards' memory. Device memory lies in one arena, whose pages are closed except while a card works.
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "emulator.h"

namespace acc2cu::emulator {

struct Heap {
    std::map<size_t, Block> blocks;
    // By device.
    std::map<int, size_t> bytes_in_use;

    // The arena is dealt out from its beginning, in slots whose sizes are powers of two.
    Span arena;
    size_t dealt_bytes = 0;
    std::map<size_t, std::list<size_t>> free_slots;
    bool has_handler = false;
    struct sigaction earlier_handler;
};

namespace {

// The gap keeps an overrun of one block from landing in the next.
constexpr size_t block_alignment = 256, gap_bytes = 256;

Heap &heap() { return one_per_process<Heap>(); }

void on_segmentation_fault(int, siginfo_t *fault, void *) {
    if (is_past_a_stack(fault->si_addr)) trap(cudaErrorHardwareStackError, "overflows its stack");
    // The same instruction then faults again, for whoever was to handle that.
    if (!is_in_arena(fault->si_addr)) return (void)sigaction(SIGSEGV, &heap().earlier_handler, nullptr);
    constexpr char message[] =
        "acc2cu error: host code reads or writes device memory, which on a GPU ends the program with a segmentation "
        "fault; copy the data to the host first\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

bool reserve_arena() {
    rlimit addresses;
    getrlimit(RLIMIT_AS, &addresses);
    const size_t bytes = std::min<size_t>(16 * card_bytes, addresses.rlim_cur / 2);
    void *const arena = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED) return false;
    heap().arena = {(size_t)arena, (size_t)arena + bytes};
    handle_segmentation_faults();
    return true;
}

size_t slot_bytes(size_t bytes) { return size_t(2) << (63 - __builtin_clzl(bytes + gap_bytes - 1)); }

void *take_slot(size_t bytes) {
    if (!heap().arena.end && !reserve_arena()) return nullptr;
    std::list<size_t> &free_slots = heap().free_slots[bytes];
    if (!free_slots.empty()) {
        const size_t slot = free_slots.front();
        return free_slots.pop_front(), (void *)slot;
    }
    // Whole pages can be given back.
    const size_t alignment = std::min<size_t>(bytes, getpagesize()),
                 offset = (heap().dealt_bytes + alignment - 1) / alignment * alignment;
    if (!heap().arena.holds(heap().arena.begin + offset, bytes)) return nullptr;
    heap().dealt_bytes = offset + bytes;
    return (void *)(heap().arena.begin + offset);
}

void *padded_host_memory(size_t bytes) {
    void *padded;
    return posix_memalign(&padded, block_alignment, bytes + 2 * gap_bytes) ? nullptr : (char *)padded + gap_bytes;
}

// Its address is not used again.
void discard(Block block) {
    void *const memory = (void *)block.span.begin;
    heap().blocks.erase(block.span.begin);
    if (block.type != cudaMemoryTypeHost) heap().bytes_in_use[block.device] -= block.capacity;
    if (block.type == cudaMemoryTypeDevice && slot_bytes(block.capacity) >= (size_t)getpagesize())
        madvise(memory, slot_bytes(block.capacity), MADV_DONTNEED);
}

// Programs ask for more than they use, and the host need not have that much.
void poison_block(const Block &block) {
    constexpr size_t most_bytes = 64 << 20;
    const size_t bytes = std::min(block.span.end - block.span.begin, most_bytes);
    const DeviceAccess access((void *)block.span.begin, bytes);
    poison((void *)block.span.begin, bytes);
}

cudaError_t allocate_block(void **memory, size_t bytes, cudaMemoryType type) {
    return on_card([&] {
        const int device = host_thread().device;
        const size_t on_device = type == cudaMemoryTypeHost ? 0 : bytes;
        *memory = nullptr;
        if (bytes == 0) return cudaSuccess;
        if (bytes > card_bytes || heap().bytes_in_use[device] + on_device > card_bytes)
            return cudaErrorMemoryAllocation;
        *memory = type == cudaMemoryTypeDevice ? take_slot(slot_bytes(bytes)) : padded_host_memory(bytes);
        if (!*memory) return cudaErrorMemoryAllocation;
        heap().bytes_in_use[device] += on_device;
        poison_block(
            heap().blocks[(size_t)*memory] = {{(size_t)*memory, (size_t)*memory + bytes}, type, device, bytes});
        return cudaSuccess;
    });
}

cudaError_t free_block(void *memory, bool is_pinned) {
    return on_card([&] {
        if (!memory) return cudaSuccess;
        const auto found = heap().blocks.find((size_t)memory);
        if (found == heap().blocks.end() || (found->second.type == cudaMemoryTypeHost) != is_pinned)
            return cudaErrorInvalidValue;
        const Block block = found->second;
        if (const cudaError_t fault = finish_device(block.device)) return fault;
        discard(block);
        if (block.type == cudaMemoryTypeDevice)
            heap().free_slots[slot_bytes(block.capacity)].push_back((size_t)memory);
        else
            free((char *)memory - gap_bytes);
        return cudaSuccess;
    });
}

}  // namespace

void handle_segmentation_faults() {
    if (std::exchange(heap().has_handler, true)) return;
    struct sigaction handler = {};
    handler.sa_sigaction = on_segmentation_fault;
    // It does not always return.
    handler.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    sigaction(SIGSEGV, &handler, &heap().earlier_handler);
}

void *malloc_in_kernel(size_t bytes) {
    Context &context = machine().contexts[running_device()];
    context.has_used_heap = true;
    if (bytes > context.limits[cudaLimitMallocHeapSize] - context.heap_bytes_in_use) return nullptr;
    void *const memory = padded_host_memory(bytes);
    if (!memory) return nullptr;
    context.heap_bytes_in_use += bytes;
    heap().blocks[(size_t)memory] = {
        {(size_t)memory, (size_t)memory + bytes}, cudaMemoryTypeHost, running_device(), bytes};
    return poison(memory, bytes), memory;
}

void free_in_kernel(void *memory) {
    machine().contexts[running_device()].heap_bytes_in_use -= heap().blocks.extract((size_t)memory).mapped().capacity;
    free((char *)memory - gap_bytes);
}

DeviceAccess::DeviceAccess() : DeviceAccess((void *)heap().arena.begin, heap().dealt_bytes) {}

DeviceAccess::DeviceAccess(const void *memory, size_t bytes) {
    // A running kernel has all of it.
    if (!is_in_arena(memory) || is_in_kernel()) return;
    pages = {(size_t)memory / getpagesize() * getpagesize(), (size_t)memory + bytes};
    protect(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() { protect(PROT_NONE); }

void DeviceAccess::protect(int protection) const {
    if (pages.end > pages.begin) mprotect((void *)pages.begin, pages.end - pages.begin, protection);
}

bool is_in_arena(const void *memory) { return heap().arena.holds((size_t)memory, 1); }

const Block *block_holding(const void *memory, size_t bytes) {
    auto after = heap().blocks.upper_bound((size_t)memory);
    if (after == heap().blocks.begin()) return nullptr;
    const Block &block = (--after)->second;
    return block.span.holds((size_t)memory, bytes) ? &block : nullptr;
}

void free_blocks_of(int device) {
    for (auto next = heap().blocks.begin(); next != heap().blocks.end();)
        if (const Block block = next++->second; block.device == device) discard(block);
}

// As a real this pattern is a NaN, and as an integer a large negative number.
void poison(void *memory, size_t bytes) {
    const unsigned char pattern[] = {0xa5, 0xa5, 0xfa, 0xff};
    memcpy(memory, pattern, std::min(bytes, sizeof pattern));
    for (size_t done = sizeof pattern; done < bytes; done *= 2)
        memcpy((char *)memory + done, memory, std::min(done, bytes - done));
}

void reuse(void *memory, size_t bytes) {
    on_card([&] {
        // Only kernels in the default stream may still use what it held.
        finish_own_work(*stream_behind(nullptr));
        const auto found = heap().blocks.find((size_t)memory);
        if (found == heap().blocks.end()) return cudaSuccess;
        found->second.span.end = (size_t)memory + bytes;
        return poison_block(found->second), cudaSuccess;
    });
}

extern "C" {

cudaError_t cudaMalloc(void **memory, size_t bytes) { return allocate_block(memory, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocManaged(void **memory, size_t bytes) {
    return allocate_block(memory, bytes, cudaMemoryTypeManaged);
}
cudaError_t cudaMallocHost(void **memory, size_t bytes) { return allocate_block(memory, bytes, cudaMemoryTypeHost); }
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) { return cudaMallocHost(memory, bytes); }
cudaError_t cudaFree(void *memory) { return free_block(memory, false); }
cudaError_t cudaFreeHost(void *memory) { return free_block(memory, true); }

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return on_card([&] {
        *total = card_bytes;
        *free = card_bytes - heap().bytes_in_use[host_thread().device];
        return cudaSuccess;
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory) {
    return ask([&] {
        const Block *const block = block_holding(memory, 1);
        *attributes = {block ? block->type : cudaMemoryTypeUnregistered, block ? block->device : -1};
        return cudaSuccess;
    });
}
}

}  // namespace acc2cu::emulator
