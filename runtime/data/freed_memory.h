// Host memory that the program frees while it has a device copy. Another array may get the same address, and must not
// find that copy.
//
// `free` may run on any thread and under any lock, so it only adds to a log, which the data tables read.
#pragma once

#include <atomic>

#include "../process/shared_state.h"

namespace acc2cu {

class FreedMemory {
public:
    static FreedMemory &of_process() { return static_one_per_process<FreedMemory>(); }

    // For the pointer that a copy's section was taken from.
    void watch(size_t address) { watchers_of(address)++; }
    void end_watch(size_t address) { watchers_of(address)--; }
    void note(const void *memory) {
        if (!memory || !watchers_of((size_t)memory).load(std::memory_order_relaxed)) return;
        const size_t number = count++;
        log[number % kept].address = (size_t)memory;
        log[number % kept].count = number + 1;
    }

    size_t entries() const { return count; }
    // Calls `visit` with the number and the address of each entry from `next` on. Old ones may have been lost.
    template <class Visit> void read(size_t &next, Visit visit) const {
        const size_t end = count;
        if (end - next > kept) next = end - kept;
        for (; next < end; next++) {
            const Entry &entry = log[next % kept];
            // Another thread may still be writing it.
            if (entry.count <= next) return;
            if (entry.count == next + 1) visit(next, entry.address.load());
        }
    }

private:
    static constexpr size_t filter_bits = 16, kept = 1 << 14;

    std::atomic<unsigned> &watchers_of(size_t address) {
        return watchers[address * 0x9E3779B97F4A7C15 >> (64 - filter_bits)];
    }

    // Addresses share these counts, so the log also gets some that have no copy.
    std::atomic<unsigned> watchers[1 << filter_bits];
    struct Entry {
        std::atomic<size_t> address, count;
    } log[kept];
    std::atomic<size_t> count;
};

}  // namespace acc2cu
