// Memory that the kernels of one stream share, since they run one after another.
#include "../internal.h"

namespace acc2cu {

struct KeptMemory {
    std::mutex mutex;
    std::map<int, std::map<std::pair<Purpose, const void *>, Kept>> by_device;
};

// What is outgrown stays, since a kernel may be using it, and is less in all than the latest.
Kept kept(Purpose purpose, size_t bytes, const Device &device, cudaStream_t stream, const Site &site) {
    KeptMemory &all = one_per_process<KeptMemory>();
    std::lock_guard<std::mutex> lock(all.mutex);
    // That one handle means another stream in each thread.
    static thread_local char own_stream;
    const void *const key = stream == cudaStreamPerThread ? (void *)&own_stream : stream;
    Kept &found = all.by_device[device.number][{purpose, key}];
    if (found.bytes < bytes) {
        const size_t grown = max(bytes, 2 * found.bytes);
        found = {allocate(Memory::device, grown, site, "partial results"), grown, 0};
    }
    if (found.uses == 0 || found.uses == ~0u) {
        check(cudaMemsetAsync(found.memory, 0, found.bytes, stream), site, "clearing device memory");
        found.uses = 0;
    }
    found.uses++;
    return found;
}

void forget_kept(int device) {
    KeptMemory &all = one_per_process<KeptMemory>();
    std::lock_guard<std::mutex> lock(all.mutex);
    all.by_device.erase(device);
}

}  // namespace acc2cu
