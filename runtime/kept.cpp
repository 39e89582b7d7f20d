// Memory that the kernels of one stream share, since they run one after another.
#include "internal.h"

namespace acc2cu {

// What is outgrown stays, since a kernel may be using it, and is less in all than the latest.
Kept kept(Purpose purpose, size_t bytes, const Device &device, cudaStream_t stream, const Site &site) {
    static std::mutex mutex;
    static auto &all = *new std::map<std::tuple<Purpose, int, cudaStream_t>, Kept>;
    std::lock_guard<std::mutex> lock(mutex);
    Kept &found = all[{purpose, device.number, stream}];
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

}  // namespace acc2cu
