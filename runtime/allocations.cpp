// Fortran's ALLOCATE in device, managed or pinned memory.
//
// A CUDA Fortran object is linked with --wrap for malloc and its kin. So such an array is an ordinary
// allocatable that holds a device address: gfortran keeps its bounds, and frees it when its scope ends.
#include <cstdlib>
#include <cstring>
#include <shared_mutex>

#include "internal.h"

namespace acc2cu {

namespace {

struct Allocation {
    size_t bytes, end;
    Space space;
    cudaStream_t stream = nullptr;
};

struct Allocations {
    std::shared_mutex mutex;
    std::map<size_t, Allocation> by_address;

    Allocation *holding(const void *address) {
        auto after = by_address.upper_bound((size_t)address);
        if (after == by_address.begin()) return nullptr;
        --after;
        return (size_t)address < after->first + after->second.bytes ? &after->second : nullptr;
    }
};

Allocations &allocations() {
    static Allocations &all = *new Allocations;
    return all;
}

thread_local Space next_space = Space::host;

// Of an address that `allocate_in` returned; else of no bytes, on the host.
Allocation allocation_at(const void *memory) {
    // CUDA aligns to 256 bytes, which spares most of the host's own blocks the lock.
    if (!memory || (size_t)memory % 256) return {0, 0, Space::host};
    std::shared_lock<std::shared_mutex> lock(allocations().mutex);
    const auto found = allocations().by_address.find((size_t)memory);
    return found == allocations().by_address.end() ? Allocation{0, 0, Space::host} : found->second;
}

}  // namespace

void *allocate_in(Space space, size_t bytes) {
    if (space == Space::host) return malloc(bytes);
    use_device(no_site);
    bytes = max<size_t>(bytes, 1);
    void *memory = nullptr;
    const cudaError_t status = space == Space::device    ? cudaMalloc(&memory, bytes)
                               : space == Space::managed ? cudaMallocManaged(&memory, bytes)
                                                         : cudaHostAlloc(&memory, bytes, cudaHostAllocMapped);
    if (status == cudaErrorMemoryAllocation) return cudaGetLastError(), nullptr;
    check(status, no_site, "allocating");
    std::unique_lock<std::shared_mutex> lock(allocations().mutex);
    allocations().by_address[(size_t)memory] = {bytes, (size_t)memory + bytes, space};
    return memory;
}

void free_anywhere(void *memory) {
    const Space space = allocation_at(memory).space;
    if (space == Space::host) return free(memory);
    {
        std::unique_lock<std::shared_mutex> lock(allocations().mutex);
        allocations().by_address.erase((size_t)memory);
    }
    // A kernel's fault shows here too, and is the program's to collect.
    space == Space::pinned ? cudaFreeHost(memory) : cudaFree(memory);
}

bool set_stream_of(const void *address, cudaStream_t stream) {
    std::unique_lock<std::shared_mutex> lock(allocations().mutex);
    Allocation *allocation = allocations().holding(address);
    if (allocation) allocation->stream = stream;
    return allocation;
}

cudaStream_t stream_of(const void *address) {
    std::shared_lock<std::shared_mutex> lock(allocations().mutex);
    const Allocation *allocation = allocations().holding(address);
    return allocation ? allocation->stream : nullptr;
}

void forget_stream(cudaStream_t stream) {
    std::unique_lock<std::shared_mutex> lock(allocations().mutex);
    for (auto &[address, allocation] : allocations().by_address)
        if (allocation.stream == stream) allocation.stream = nullptr;
}

size_t end_of_allocation(const void *address) {
    std::shared_lock<std::shared_mutex> lock(allocations().mutex);
    const Allocation *allocation = allocations().holding(address);
    return allocation ? allocation->end : ~size_t(0);
}

Space space_of(const void *address) {
    {
        std::shared_lock<std::shared_mutex> lock(allocations().mutex);
        if (const Allocation *allocation = allocations().holding(address)) return allocation->space;
    }
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, address), no_site, "looking up an address");
    switch (attributes.type) {
    case cudaMemoryTypeDevice: return Space::device;
    case cudaMemoryTypeManaged: return Space::managed;
    case cudaMemoryTypeHost: return Space::pinned;
    default: return Space::host;
    }
}

void require_device_data(const Site &site, const char *name, const void *address) {
    if (address && space_of(address) == Space::host)
        fail(site, "'%s' is host memory, which a kernel cannot use; pass device or managed data", name);
}

}  // namespace acc2cu

extern "C" {
void acc2cu_allocate_in(acc2cu::Space space) { acc2cu::next_space = space; }

void *__wrap_malloc(size_t bytes) { return acc2cu::allocate_in(acc2cu::next_space, bytes); }

// The optimiser makes this of an allocation that the host then zeroes.
void *__wrap_calloc(size_t count, size_t size) {
    if (acc2cu::next_space == acc2cu::Space::host) return calloc(count, size);
    void *memory = __wrap_malloc(count * size);
    return memory ? memset(memory, 0, count * size) : nullptr;
}

void *__wrap_realloc(void *memory, size_t bytes) {
    const acc2cu::Allocation old = acc2cu::allocation_at(memory);
    if (old.space == acc2cu::Space::host) return realloc(memory, bytes);
    void *moved = acc2cu::allocate_in(old.space, bytes);
    if (!moved) return nullptr;
    acc2cu::check(cudaMemcpy(moved, memory, acc2cu::min(old.bytes, bytes), cudaMemcpyDefault), acc2cu::no_site,
                  "reallocating");
    acc2cu::free_anywhere(memory);
    return moved;
}

// With -gpu=managed, C calls these by the names of its library.
void *acc2cu_managed_malloc(size_t bytes) { return acc2cu::allocate_in(acc2cu::Space::managed, bytes); }

void *acc2cu_managed_calloc(size_t count, size_t size) {
    size_t bytes;
    void *memory = __builtin_mul_overflow(count, size, &bytes) ? nullptr : acc2cu_managed_malloc(bytes);
    return memory ? memset(memory, 0, bytes) : nullptr;
}

void *acc2cu_managed_realloc(void *memory, size_t bytes) {
    return memory ? __wrap_realloc(memory, bytes) : acc2cu_managed_malloc(bytes);
}
void acc2cu_managed_free(void *memory) { acc2cu::free_anywhere(memory); }

void __wrap_free(void *memory) { acc2cu::free_anywhere(memory); }
}
