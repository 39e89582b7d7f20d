// The check on every load and store that a kernel makes.
//
// Translated files are compiled with GCC's -fsanitize=kernel-address, which links no library and
// calls the functions at the end of this file before each access.
#include <link.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "emulator.h"

namespace acc2cu::emulator {

namespace {

__thread bool watching = false;

// The stacks, the arguments, dynamic shared memory, and the spans of the latest accesses.
constexpr unsigned fixed_spans = 3, known_spans = 11;

// Of the running kernel.
struct Watch {
    Span known[known_spans];
    unsigned next_known;
    int device;
    size_t static_shared_bytes, dynamic_shared_bytes;
} watch;

// The constants and shared variables that it has used.
std::vector<Span> &program_spans() {
    static auto &spans = *new std::vector<Span>;
    return spans;
}

// Shared memory and the thread indices are thread-local; constants lie in read-only segments.
struct Segment {
    Span span;
    bool is_thread_local;
    const char *file;
};

Segment segment_holding(size_t address, size_t bytes) {
    struct Search {
        size_t address, bytes;
        Segment found;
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
                if (begin && span.holds(search.address, search.bytes))
                    search.found = {span, !is_constant, *object->dlpi_name ? object->dlpi_name : "/proc/self/exe"};
            }
            return int(search.found.span.end != 0);
        },
        &search);
    return search.found;
}

template <class T> std::vector<T> read_table(FILE *file, size_t offset, size_t count) {
    std::vector<T> table(count);
    table.resize(fseek(file, offset, SEEK_SET) ? 0 : fread(table.data(), sizeof(T), count, file));
    return table;
}

// By their offsets in the segment. Only the symbol table knows their sizes.
const std::vector<Span> &thread_local_variables(const char *path) {
    static auto &by_path = *new std::map<std::string, std::vector<Span>>;
    const auto [entry, is_new] = by_path.try_emplace(path);
    FILE *const file = is_new ? fopen(path, "rb") : nullptr;
    if (!file) return entry->second;
    for (const auto &header : read_table<Elf64_Ehdr>(file, 0, 1))
        for (const auto &section : read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum)) {
            if (section.sh_type != SHT_SYMTAB) continue;
            for (const auto &symbol :
                 read_table<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym)))
                if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS && symbol.st_shndx != SHN_UNDEF)
                    entry->second.push_back({symbol.st_value, symbol.st_value + symbol.st_size});
        }
    fclose(file);
    return entry->second;
}

// Counts the shared variable at `address` towards the block's limits, and returns it.
Span claim_shared(const Segment &segment, size_t address) {
    const size_t begin = segment.span.begin;
    for (const dim3 *index : {&threadIdx, &blockIdx, &blockDim, &gridDim})
        if (const Span span{(size_t)index, (size_t)(index + 1)}; span.holds(address, 1)) return span;
    for (const Span variable : thread_local_variables(segment.file)) {
        if (!variable.holds(address - begin, 1)) continue;
        const size_t fixed = watch.static_shared_bytes += variable.end - variable.begin;
        if (fixed > usual_shared_bytes)
            trap(cudaErrorLaunchFailure, "uses %zu bytes of static shared memory, and a GPU allows %zu", fixed,
                 usual_shared_bytes);
        if (fixed + watch.dynamic_shared_bytes > most_shared_bytes)
            trap(cudaErrorLaunchFailure, "uses %zu bytes of shared memory in all, and a GPU allows %zu",
                 fixed + watch.dynamic_shared_bytes, most_shared_bytes);
        return {begin + variable.begin, begin + variable.end};
    }
    return segment.span;
}

Span program_span(size_t address, size_t bytes) {
    for (const Span span : program_spans())
        if (span.holds(address, 1)) return span;
    const Segment segment = segment_holding(address, bytes);
    const size_t all = segment.span.end - segment.span.begin;
    const bool may_exceed =
        segment.is_thread_local && (all > usual_shared_bytes || all + watch.dynamic_shared_bytes > most_shared_bytes);
    return program_spans().emplace_back(may_exceed ? claim_shared(segment, address) : segment.span);
}

__attribute__((noinline)) void check_unknown(size_t address, size_t bytes, const char *verb) {
    const Block *const block = block_holding((const void *)address, bytes);
    const Span span = block ? block->span : program_span(address, bytes);
    if (!span.holds(address, bytes))
        trap(cudaErrorIllegalAddress,
             "%s %zu bytes outside device memory: past the end of an array's device copy, or on the host", verb, bytes);
    if (block && block->type == cudaMemoryTypeDevice && block->device != watch.device &&
        !machine().contexts[watch.device].peers.count(block->device))
        trap(cudaErrorIllegalAddress, "runs on GPU %d, and %s the memory of GPU %d without peer access", watch.device,
             verb, block->device);
    watch.known[fixed_spans + watch.next_known++ % (known_spans - fixed_spans)] = span;
}

inline void check_access(size_t address, size_t bytes, size_t alignment, const char *verb) {
    if (!watching) return;
    if (address & (alignment - 1))
        trap(cudaErrorMisalignedAddress, "%s %zu bytes at a misaligned address", verb, bytes);
    for (const Span &span : watch.known)
        if (span.holds(address, bytes)) return;
    check_unknown(address, bytes, verb);
}

}  // namespace

void watch_accesses(Span stacks, Span arguments, Span shared, int device) {
    watch = {{stacks, arguments, shared}, 0, device, 0, shared.end - shared.begin};
    program_spans().clear();
    watching = true;
}

void stop_watching() { watching = false; }

bool is_in_kernel() { return watching; }

int running_device() { return watch.device; }

float flushed(float value, const float *target) {
    return std::fpclassify(value) == FP_SUBNORMAL && block_holding(target, 1) ? std::copysign(0.0f, value) : value;
}

extern "C" {
// GCC takes sixteen bytes as aligned where they are aligned to eight.
#define ACC2CU_ACCESS_HOOKS(bytes, alignment)                                                               \
    void __asan_load##bytes##_noabort(size_t address) { check_access(address, bytes, alignment, "reads"); } \
    void __asan_store##bytes##_noabort(size_t address) { check_access(address, bytes, alignment, "writes"); }
ACC2CU_ACCESS_HOOKS(1, 1)
ACC2CU_ACCESS_HOOKS(2, 2)
ACC2CU_ACCESS_HOOKS(4, 4)
ACC2CU_ACCESS_HOOKS(8, 8)
ACC2CU_ACCESS_HOOKS(16, 8)
void __asan_loadN_noabort(size_t address, size_t bytes) { check_access(address, bytes, 1, "reads"); }
void __asan_storeN_noabort(size_t address, size_t bytes) { check_access(address, bytes, 1, "writes"); }
// Weak, so that a program that is itself built with AddressSanitizer links.
__attribute__((weak)) void __asan_handle_no_return() {}
__attribute__((weak)) void __asan_before_dynamic_init(const char *) {}
__attribute__((weak)) void __asan_after_dynamic_init() {}
}

}  // namespace acc2cu::emulator
