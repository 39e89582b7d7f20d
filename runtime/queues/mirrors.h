// Watches the host memory into which kernels store their scalars. A reduction stores its totals as its last act,
// and they are there some microseconds before its stream says that it has ended.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <vector>

namespace acc2cu {

class Mirrors {
public:
    // Before the launch of the kernel that stores it.
    void expect(void *mirror, size_t bytes) {
        const auto is_same = [&](const Expected &other) { return other.mirror == mirror; };
        is_ambiguous = is_ambiguous || std::any_of(expected.begin(), expected.end(), is_same);
        if (is_ambiguous) return;
        memset(mirror, unwritten, bytes);
        expected.push_back({(volatile unsigned char *)mirror, bytes});
    }

    // False if that cannot be told soon, as after a fault, or if a value happens to look unwritten.
    bool are_all_stored() const {
        if (is_ambiguous || expected.empty()) return false;
        const auto deadline = std::chrono::steady_clock::now() + patience;
        while (!std::all_of(expected.begin(), expected.end(), is_stored))
            if (std::chrono::steady_clock::now() > deadline) return false;
        std::atomic_thread_fence(std::memory_order_acquire);
        return true;
    }

    void forget() { expected.clear(), is_ambiguous = false; }

private:
    struct Expected {
        volatile unsigned char *mirror;
        size_t bytes;
    };

    static constexpr unsigned char unwritten = 0xa5;
#ifdef ACC2CU_EMULATOR
    // Its kernels run only once someone waits for their stream.
    static constexpr std::chrono::microseconds patience{0};
#else
    static constexpr std::chrono::microseconds patience{1000};
#endif

    // The device stores four bytes at once, but may store a longer value in parts.
    static bool is_stored(const Expected &value) {
        for (size_t word = 0; word < value.bytes; word += 4) {
            const auto first = value.mirror + word, end = value.mirror + std::min(word + 4, value.bytes);
            if (std::all_of(first, end, [](unsigned char byte) { return byte == unwritten; })) return false;
        }
        return true;
    }

    std::vector<Expected> expected;
    // Two kernels store one of them, and the later's value cannot be told from the earlier's.
    bool is_ambiguous = false;
};

}  // namespace acc2cu
