// Keeps released memory for reuse: allocating on a GPU takes longer than most kernels.
#include <unordered_map>

#include "internal.h"

namespace acc2cu {

namespace {

class Pool {
public:
    explicit Pool(Memory kind) : kind(kind) {}

    void *take(size_t bytes, const Site &site, const char *name) {
        std::lock_guard<std::mutex> lock(mutex);
        // A much larger block is left for a request that needs it.
        const auto fit = idle.lower_bound(bytes);
        if (fit != idle.end() && fit->first <= bytes + bytes / 4) {
            void *memory = fit->second;
            lend(memory, fit->first);
            idle_bytes -= fit->first;
            idle.erase(fit);
#ifdef ACC2CU_EMULATOR
            emulator::reuse(memory, bytes);
#endif
            return memory;
        }
        // Sizes that keep changing would otherwise pile up until other users of the card starve.
        if (idle_bytes > 2 * peak_lent_bytes) drain(site);
        void *memory = nullptr;
        cudaError_t status = obtain(&memory, bytes);
        if (status == cudaErrorMemoryAllocation) {
            cudaGetLastError();
            drain(site);
            status = obtain(&memory, bytes);
        }
        if (status != cudaSuccess)
            fail(site, "allocating %zu bytes on the device for '%s' failed, with %zu bytes in use: %s", bytes, name,
                 lent_bytes, cudaGetErrorString(status));
        lend(memory, bytes);
        return memory;
    }

    void give_back(void *memory) {
        std::lock_guard<std::mutex> lock(mutex);
        const size_t bytes = lent.at(memory);
        lent.erase(memory);
        lent_bytes -= bytes;
        idle.emplace(bytes, memory);
        idle_bytes += bytes;
    }

private:
    cudaError_t obtain(void **memory, size_t bytes) const {
        return kind == Memory::device ? cudaMalloc(memory, bytes) : cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
    }

    void lend(void *memory, size_t bytes) {
        lent.emplace(memory, bytes);
        lent_bytes += bytes;
        peak_lent_bytes = max(peak_lent_bytes, lent_bytes);
    }

    void drain(const Site &site) {
        for (const auto &[bytes, memory] : idle)
            check(kind == Memory::device ? cudaFree(memory) : cudaFreeHost(memory), site, "freeing device memory");
        idle.clear();
        idle_bytes = 0;
    }

    const Memory kind;
    std::mutex mutex;
    std::multimap<size_t, void *> idle;
    std::unordered_map<void *, size_t> lent;
    size_t idle_bytes = 0, lent_bytes = 0, peak_lent_bytes = 0;
};

// Never destroyed, since regions may run while the program exits.
Pool &pool(Memory kind, const Site &site) {
    static std::mutex mutex;
    static auto &pools = *new std::map<std::pair<int, Memory>, Pool>;
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(mutex);
    return pools.try_emplace({device, kind}, kind).first->second;
}

}  // namespace

void *allocate(Memory kind, size_t bytes, const Site &site, const char *name) {
    return pool(kind, site).take(bytes, site, name);
}

void release(Memory kind, void *memory) { pool(kind, no_site).give_back(memory); }

}  // namespace acc2cu
