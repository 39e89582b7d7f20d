// The C library's heap functions, for memory that CUDA has given.
//
// A CUDA Fortran object is linked with --wrap for malloc and its kin. So a device, managed or pinned array is an
// ordinary allocatable that holds such an address: gfortran keeps its bounds, and frees it when its scope ends.
// Any other file or library may free it too, so `free` and `realloc` stand in for the C library's in the whole program.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "../data/freed_memory.h"
#include "../internal.h"

namespace acc2cu {
namespace {

thread_local Space next_space = Space::host;

void before_free(void *memory) {
    end_packed_section(memory);
    FreedMemory::of_process().note(memory);
}

void *managed_for_c(size_t bytes) {
    return bytes <= most_small_bytes ? allocate_small_block(bytes) : allocate_in(Space::managed, bytes);
}

void *reallocate(void *memory, Allocated old, size_t bytes) {
    const bool is_small = small_block_holding(memory).size();
    if (is_small && bytes <= old.bytes) return memory;
    void *const moved = is_small ? managed_for_c(bytes) : allocate_in(old.space, bytes);
    if (!moved) return nullptr;
    check(cudaDeviceSynchronize(), no_site, "a kernel");
    if (is_small)
        memcpy(moved, memory, old.bytes);
    else
        check(cudaMemcpy(moved, memory, min(old.bytes, bytes), cudaMemcpyDefault), no_site, "reallocating");
    free_allocation(memory);
    return moved;
}

template <class Allocate> void *zeroed(size_t count, size_t size, Allocate allocate) {
    size_t bytes;
    void *const memory = __builtin_mul_overflow(count, size, &bytes) ? nullptr : allocate(bytes);
    return memory ? memset(memory, 0, bytes) : nullptr;
}

}  // namespace
}  // namespace acc2cu

extern "C" {

// These two are weak, so that an allocator that is linked into the program wins.
__attribute__((weak)) void free(void *memory) noexcept {
    static std::atomic<void (*)(void *)> next = nullptr;
    static std::atomic<bool> is_sought = false;
    // `dlsym` may itself free a block, which is then lost.
    if (!next && !is_sought.exchange(true)) next = (void (*)(void *))dlsym(RTLD_NEXT, "free");
    acc2cu::before_free(memory);
    if (!acc2cu::free_allocation(memory) && next) next.load()(memory);
}

__attribute__((weak)) void *realloc(void *memory, size_t bytes) noexcept {
    static const auto next = (void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc");
    const acc2cu::Allocated old = acc2cu::allocation_at(memory);
    if (old.space != acc2cu::Space::host) return acc2cu::reallocate(memory, old, bytes);
    void *const moved = next(memory, bytes);
    if (moved != memory && (moved || !bytes)) acc2cu::FreedMemory::of_process().note(memory);
    return moved;
}

void acc2cu_allocate_in(acc2cu::Space space) { acc2cu::next_space = space; }

void *__wrap_malloc(size_t bytes) { return acc2cu::allocate_in(acc2cu::next_space, bytes); }

// The optimiser makes this of an allocation that the host then zeroes.
void *__wrap_calloc(size_t count, size_t size) {
    return acc2cu::next_space == acc2cu::Space::host ? calloc(count, size) : acc2cu::zeroed(count, size, __wrap_malloc);
}

// In a library that `dlopen` loads, the C library's `free` and `realloc` come before those above.
void __wrap_free(void *memory) {
    acc2cu::before_free(memory);
    if (!acc2cu::free_allocation(memory)) __real_free ? __real_free(memory) : free(memory);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    const acc2cu::Allocated old = acc2cu::allocation_at(memory);
    return old.space == acc2cu::Space::host ? realloc(memory, bytes) : acc2cu::reallocate(memory, old, bytes);
}

// With -gpu=managed, C calls these by the names of its library.
void *acc2cu_managed_malloc(size_t bytes) { return acc2cu::managed_for_c(bytes); }
void *acc2cu_managed_calloc(size_t count, size_t size) { return acc2cu::zeroed(count, size, acc2cu::managed_for_c); }
void *acc2cu_managed_realloc(void *memory, size_t bytes) {
    return memory ? __wrap_realloc(memory, bytes) : acc2cu_managed_malloc(bytes);
}
void acc2cu_managed_free(void *memory) { __wrap_free(memory); }
}
