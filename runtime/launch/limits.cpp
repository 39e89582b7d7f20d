// Gives kernels more stack and heap than CUDA's 1 KB a thread and 8 MB in all.
//
// CUDA raises the stack by itself only for frames that the compiler can add up, which excludes recursion. It takes the
// stack for every thread that the card can hold, and fixes the heap's size at the first kernel that uses it. So each is
// set once, generously, and only in programs that need it.
#include <cstdlib>
#include <cstring>

#include "../internal.h"

namespace acc2cu {

struct RaisedLimits {
    std::mutex mutex;
    std::map<int, std::set<cudaLimit>> by_device;
};

namespace {

// Each may take this part of the memory that is free.
constexpr size_t share_of_memory = 16;
// Half of the local memory that a thread can address.
constexpr size_t most_stack_bytes = 256 << 10;

// What the first of those variables that is set asks for, or 0.
size_t bytes_asked_for(std::initializer_list<const char *> variables, const Site &site) {
    for (const char *name : variables) {
        const char *const value = getenv(name);
        if (!value || !*value) continue;
        char *unit;
        const long number = strtol(value, &unit, 10);
        constexpr char prefixes[] = "KMG";
        const char *const prefix = *unit ? strchr(prefixes, toupper(*unit)) : nullptr;
        const int shift = prefix ? 10 * int(prefix - prefixes + 1) : 0;
        unit += prefix != nullptr;
        unit += toupper(*unit) == 'B';
        if (*unit || number <= 0 || number >> (62 - shift))
            fail(site, "%s is '%s', which is no size; write it as 65536, 64KB, 500MB or 2GB", name, value);
        return size_t(number) << shift;
    }
    return 0;
}

// `usual` gives the limit for the bytes that it may take in all.
template <class Usual>
void raise_once(cudaLimit limit, std::initializer_list<const char *> variables, const Site &site, Usual usual) {
    const Device &device = use_device(site);
    RaisedLimits &raised = one_per_process<RaisedLimits>();
    std::lock_guard<std::mutex> lock(raised.mutex);
    if (!raised.by_device[device.number].insert(limit).second) return;
    if (const size_t asked = bytes_asked_for(variables, site))
        return check(cudaDeviceSetLimit(limit, asked), site, "giving kernels the size in", *variables.begin());

    size_t current = 0, free = 0, total = 0;
    check(cudaDeviceGetLimit(&current, limit), site, "querying the GPU");
    check(cudaMemGetInfo(&free, &total), site, "querying the GPU");
    const size_t wanted = usual(free / share_of_memory, device);
    // It fails if the program's own kernels have used the heap. What there is may well do.
    const bool has_earlier_error = cudaPeekAtLastError() != cudaSuccess;
    if (wanted > current && cudaDeviceSetLimit(limit, wanted) && !has_earlier_error) cudaGetLastError();
}

}  // namespace

void reserve_stack(const Site &site) {
    fault_suspects().recursion = true;
    raise_once(cudaLimitStackSize, {"NV_ACC_CUDA_STACKSIZE", "NVCOMPILER_ACC_CUDA_STACKSIZE", "PGI_ACC_CUDA_STACKSIZE"},
               site, [](size_t bytes, const Device &device) {
                   return min(most_stack_bytes, bytes / device.resident_threads() / 1024 * 1024);
               });
}

void reserve_heap(const Site &site) {
    raise_once(cudaLimitMallocHeapSize,
               {"NV_ACC_CUDA_HEAPSIZE", "NVCOMPILER_ACC_CUDA_HEAPSIZE", "PGI_ACC_CUDA_HEAPSIZE"}, site,
               [](size_t bytes, const Device &) { return bytes; });
}

void forget_limits(int device) {
    RaisedLimits &raised = one_per_process<RaisedLimits>();
    std::lock_guard<std::mutex> lock(raised.mutex);
    raised.by_device.erase(device);
}

}  // namespace acc2cu
