// Keeps released memory for reuse: allocating on a GPU takes longer than most kernels.
#include <unordered_map>

#include "../internal.h"

namespace acc2cu {

class Pool {
public:
    explicit Pool(Memory kind) : kind(kind) {}

    void *take(size_t bytes, const Site &site, const char *name) {
        std::lock_guard<std::mutex> lock(mutex);
        if (const auto fit = idle_block_for(bytes); fit != idle.end()) {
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
        if (kind == Memory::device && lent_bytes + idle_bytes > most_idle_bytes) measure_card(site);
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
        // The program's own cudaMalloc, and a library's, cannot ask the pool for room.
        for (; kind == Memory::device && idle_bytes > most_idle_bytes; idle.erase(std::prev(idle.end()))) {
            cudaFree(idle.rbegin()->second);
            idle_bytes -= idle.rbegin()->first;
        }
        return true;
    }

    // The pool keeps a block of that size, and the program's next arrays still find room beside it.
    size_t room_for_workspace(size_t wanted, const Site &site) {
        std::lock_guard<std::mutex> lock(mutex);
        if (idle_block_for(wanted) != idle.end()) return wanted;
        size_t free = 0, total = 0;
        check(cudaMemGetInfo(&free, &total), site, "querying the GPU");
        return min(wanted, min(total / 8, (free + idle_bytes) / 2));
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
    // A much larger block is left for a request that needs it.
    std::multimap<size_t, void *>::iterator idle_block_for(size_t bytes) {
        const auto fit = idle.lower_bound(bytes);
        return fit != idle.end() && fit->first <= bytes + bytes / 4 ? fit : idle.end();
    }

    cudaError_t obtain(void **memory, size_t bytes) const {
        return kind == Memory::device ? cudaMalloc(memory, bytes) : cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
    }

    void measure_card(const Site &site) {
        if (std::exchange(is_card_measured, true)) return;
        size_t free = 0, total = 0;
        check(cudaMemGetInfo(&free, &total), site, "querying the GPU");
        most_idle_bytes = total / 4;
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
    size_t idle_bytes = 0, lent_bytes = 0, peak_lent_bytes = 0, most_idle_bytes = 256 << 20;
    bool is_card_measured = false;
};

struct Pools {
    std::mutex mutex;
    std::map<std::pair<int, Memory>, Pool> by_device;
};

namespace {

Pools &pools() { return one_per_process<Pools>(); }

Pool &pool(Memory kind, const Site &site) {
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(pools().mutex);
    return pools().by_device.try_emplace({device, kind}, kind).first->second;
}

}  // namespace

void *allocate(Memory kind, size_t bytes, const Site &site, const char *name) {
    counters().allocations++;
    counters().bytes_allocated += bytes;
    return pool(kind, site).take(bytes, site, name);
}

void release(void *memory) {
    counters().releases++;
    std::lock_guard<std::mutex> lock(pools().mutex);
    for (auto &[key, pool] : pools().by_device)
        if (pool.give_back(memory)) return;
}

size_t room_for_workspace(size_t wanted, const Site &site) {
    return pool(Memory::device, site).room_for_workspace(wanted, site);
}

size_t idle_pool_bytes(const Site &site) { return pool(Memory::device, site).bytes_idle(); }

void drain_pool(const Site &site) { pool(Memory::device, site).free_idle(site); }

void forget_pools(int device) {
    std::lock_guard<std::mutex> lock(pools().mutex);
    for (const Memory kind : {Memory::device, Memory::mirror}) pools().by_device.erase({device, kind});
}

}  // namespace acc2cu
