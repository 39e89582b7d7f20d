// Device memory, and the check on every load and store that a kernel makes.
//
// Translated files are compiled with GCC's -fsanitize=kernel-address, which links no library and
// calls the functions at the end of this file before each access.
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "emulator.h"

namespace acc2cu::emulator {

namespace {

struct Block {
    size_t bytes;
    cudaMemoryType type;
};

std::map<size_t, Block> &blocks() {
    static auto &by_address = *new std::map<size_t, Block>;
    return by_address;
}

const std::pair<const size_t, Block> *block_holding(size_t address, size_t bytes) {
    auto after = blocks().upper_bound(address);
    if (after == blocks().begin()) return nullptr;
    const auto &block = *--after;
    return address + bytes <= block.first + block.second.bytes ? &block : nullptr;
}

__thread bool watching = false;
// The stacks, the arguments, dynamic shared memory, and the spans of the latest accesses.
constexpr unsigned fixed_spans = 3, known_spans = 11;
__thread Span known[known_spans];
__thread unsigned next_known = 0;

// Shared memory and the thread indices are thread-local; constants lie in read-only segments.
Span program_span(size_t address, size_t bytes) {
    struct Search {
        size_t address, bytes;
        Span found;
    } search{address, bytes, {}};
    dl_iterate_phdr(
        [](dl_phdr_info *object, size_t, void *data) {
            Search &search = *(Search *)data;
            for (int s = 0; s < object->dlpi_phnum; s++) {
                const auto &segment = object->dlpi_phdr[s];
                const bool is_constant = segment.p_type == PT_LOAD && !(segment.p_flags & PF_W);
                if (!is_constant && segment.p_type != PT_TLS) continue;
                const size_t begin = is_constant ? object->dlpi_addr + segment.p_vaddr : (size_t)object->dlpi_tls_data;
                const Span span{begin, begin + segment.p_memsz};
                if (begin && span.holds(search.address, search.bytes)) search.found = span;
            }
            return int(search.found.end != 0);
        },
        &search);
    return search.found;
}

void check_access(size_t address, size_t bytes, const char *verb) {
    if (!watching) return;
    for (const Span &span : known)
        if (span.holds(address, bytes)) return;
    const auto *block = block_holding(address, bytes);
    const Span span = block ? Span{block->first, block->first + block->second.bytes} : program_span(address, bytes);
    if (!span.end)
        trap("%s %zu bytes outside device memory: past the end of an array's device copy, or on the host", verb, bytes);
    known[fixed_spans + next_known++ % (known_spans - fixed_spans)] = span;
}

}  // namespace

void *allocate_block(size_t bytes, cudaMemoryType type) {
    // The gap keeps an overrun of one block from landing in the next.
    constexpr size_t alignment = 256, gap = 256;
    void *memory = nullptr;
    if (bytes > card_bytes || posix_memalign(&memory, alignment, bytes + gap)) return nullptr;
    blocks()[(size_t)memory] = {bytes, type};
    poison_block(memory, bytes);
    return memory;
}

bool free_block(void *memory) {
    if (!blocks().erase((size_t)memory)) return false;
    free(memory);
    return true;
}

size_t bytes_in_use() {
    size_t total = 0;
    for (const auto &[address, block] : blocks()) total += block.type == cudaMemoryTypeHost ? 0 : block.bytes;
    return total;
}

cudaMemoryType memory_type(const void *memory, size_t bytes) {
    const auto *block = block_holding((size_t)memory, bytes);
    return block ? block->second.type : cudaMemoryTypeUnregistered;
}

// As a real this pattern is a NaN, and as an integer a large negative number.
void poison(void *memory, size_t bytes) {
    const unsigned char pattern[] = {0xa5, 0xa5, 0xfa, 0xff};
    for (size_t at = 0; at < bytes; at++) ((unsigned char *)memory)[at] = pattern[at % sizeof pattern];
}

void poison_block(void *memory, size_t bytes) {
    poison(memory, bytes);
    blocks().at((size_t)memory).bytes = bytes;
}

void watch_accesses(Span stacks, Span arguments, Span shared) {
    for (Span &span : known) span = {};
    known[0] = stacks;
    known[1] = arguments;
    known[2] = shared;
    watching = true;
}

void stop_watching() { watching = false; }

}  // namespace acc2cu::emulator

extern "C" {
#define ACC2CU_ACCESS_HOOKS(bytes)                                                                                 \
    void __asan_load##bytes##_noabort(size_t address) { acc2cu::emulator::check_access(address, bytes, "reads"); } \
    void __asan_store##bytes##_noabort(size_t address) { acc2cu::emulator::check_access(address, bytes, "writes"); }
ACC2CU_ACCESS_HOOKS(1)
ACC2CU_ACCESS_HOOKS(2)
ACC2CU_ACCESS_HOOKS(4)
ACC2CU_ACCESS_HOOKS(8)
ACC2CU_ACCESS_HOOKS(16)
void __asan_loadN_noabort(size_t address, size_t bytes) { acc2cu::emulator::check_access(address, bytes, "reads"); }
void __asan_storeN_noabort(size_t address, size_t bytes) { acc2cu::emulator::check_access(address, bytes, "writes"); }
// Weak, so that a program that is itself built with AddressSanitizer links.
__attribute__((weak)) void __asan_handle_no_return() {}
__attribute__((weak)) void __asan_before_dynamic_init(const char *) {}
__attribute__((weak)) void __asan_after_dynamic_init() {}
}
