// Cuts C's small managed allocations from slabs. A list of a million nodes would otherwise call CUDA as often.
//
// The bookkeeping stays in host memory, so that `malloc` and `free` pull no page back from the device.
#include "../internal.h"

namespace acc2cu {

// Its users hold `allocation_mutex`.
struct Slabs {
    struct Slab {
        size_t end, block_bytes;
        int device;
        // By a reset. The program may still free its blocks.
        bool is_destroyed = false;
    };
    // The blocks of one size.
    struct Supply {
        std::vector<size_t> freed;
        Extent unused = {};
    };

    std::map<size_t, Slab> by_address;
    std::map<std::pair<int, size_t>, Supply> by_device_and_size;
    // Spare most of the host's own blocks the lock.
    std::atomic<size_t> lowest = ~size_t(0), highest = 0;
};

namespace {

constexpr size_t slab_bytes = 1 << 20, malloc_alignment = alignof(max_align_t);

Slabs &slabs() { return one_per_process<Slabs>(); }

// Four sizes to each doubling, so that at most a fifth is wasted.
size_t block_bytes_for(size_t bytes) {
    size_t step = malloc_alignment;
    while (8 * step < bytes) step *= 2;
    return max(step, (bytes + step - 1) / step * step);
}

// Returns what `use` makes of the slab that holds `address`, and its block there; else `otherwise`.
template <class Result, class Use> Result with_block(size_t address, Result otherwise, Use use) {
    if (address < slabs().lowest || address >= slabs().highest) return otherwise;
    std::lock_guard<std::recursive_mutex> lock(allocation_mutex());
    auto after = slabs().by_address.upper_bound(address);
    if (after == slabs().by_address.begin() || address >= (--after)->second.end) return otherwise;
    const auto &[begin, slab] = *after;
    const size_t block = address - (address - begin) % slab.block_bytes;
    return use(slab, Extent{block, block + slab.block_bytes});
}

}  // namespace

void *allocate_small_block(size_t bytes) {
    const int device = use_device(no_site).number;
    const size_t block_bytes = block_bytes_for(bytes);
    std::unique_lock<std::recursive_mutex> lock(allocation_mutex());
    Slabs::Supply &supply = slabs().by_device_and_size[{device, block_bytes}];
    if (!supply.freed.empty()) {
        const size_t block = supply.freed.back();
        return supply.freed.pop_back(), (void *)block;
    }
    if (supply.unused.size() < block_bytes) {
        lock.unlock();
        const size_t slab = (size_t)allocate_in(Space::managed, slab_bytes);
        if (!slab) return nullptr;
        lock.lock();
        slabs().by_address[slab] = {slab + slab_bytes, block_bytes, device};
        slabs().lowest = min(slabs().lowest.load(), slab);
        slabs().highest = max(slabs().highest.load(), slab + slab_bytes);
        // Another thread may have got one meanwhile.
        for (Extent &rest = supply.unused; rest.size() >= block_bytes; rest.begin += block_bytes)
            supply.freed.push_back(rest.begin);
        supply.unused = {slab, slab + slab_bytes};
    }
    return (void *)std::exchange(supply.unused.begin, supply.unused.begin + block_bytes);
}

Extent small_block_holding(const void *address) {
    return with_block((size_t)address, Extent{}, [](const Slabs::Slab &, Extent block) { return block; });
}

bool free_small_block(void *memory) {
    return with_block((size_t)memory, false, [](const Slabs::Slab &slab, Extent block) {
        if (!slab.is_destroyed)
            slabs().by_device_and_size[{slab.device, slab.block_bytes}].freed.push_back(block.begin);
        return true;
    });
}

void forget_small_blocks(int device) {
    std::lock_guard<std::recursive_mutex> lock(allocation_mutex());
    for (auto &[address, slab] : slabs().by_address) slab.is_destroyed |= slab.device == device;
    for (auto &[key, supply] : slabs().by_device_and_size)
        if (key.first == device) supply = {};
}

void forget_small_blocks_in(Extent reused) {
    std::lock_guard<std::recursive_mutex> lock(allocation_mutex());
    auto &all = slabs().by_address;
    auto slab = all.lower_bound(reused.begin - min(reused.begin, slab_bytes - 1));
    while (slab != all.end() && slab->first < reused.end) {
        // The node is freed once the map is whole again.
        const auto node = all.extract(slab++);
    }
}

}  // namespace acc2cu
