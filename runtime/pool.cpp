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

    // False if it is another pool's.
    bool give_back(void *memory) {
        std::lock_guard<std::mutex> lock(mutex);
        if (!lent.count(memory)) return false;
        const size_t bytes = lent.at(memory);
        lent.erase(memory);
        lent_bytes -= bytes;
        idle.emplace(bytes, memory);
        idle_bytes += bytes;
        return true;
    }

    size_t bytes_idle() {
        std::lock_guard<std::mutex> lock(mutex);
        return idle_bytes;
    }

    void free_idle(const Site &site) {
        std::lock_guard<std::mutex> lock(mutex);
        drain(site);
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

struct Pools {
    std::mutex mutex;
    std::map<std::pair<int, Memory>, Pool> by_device;
};

// Never destroyed, since regions may run while the program exits.
Pools &pools() {
    static Pools &all = *new Pools;
    return all;
}

Pool &pool(Memory kind, const Site &site) {
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(pools().mutex);
    return pools().by_device.try_emplace({device, kind}, kind).first->second;
}

}  // namespace

void *allocate(Memory kind, size_t bytes, const Site &site, const char *name) {
    counters.allocations++;
    counters.bytes_allocated += bytes;
    return pool(kind, site).take(bytes, site, name);
}

void release(void *memory) {
    counters.releases++;
    std::lock_guard<std::mutex> lock(pools().mutex);
    for (auto &[key, pool] : pools().by_device)
        if (pool.give_back(memory)) return;
}

size_t idle_pool_bytes(const Site &site) { return pool(Memory::device, site).bytes_idle(); }

void drain_pool(const Site &site) { pool(Memory::device, site).free_idle(site); }

}  // namespace acc2cu
