// Times a sample of the kernels that have loops and few threads, and counts the small kernels of a launcher's loops.
#include "slow_work.h"

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "../internal.h"

namespace acc2cu {

// What is known of one loop.
struct SlowLoop {
    // Copies, since a library may be gone before its kernel has ended.
    std::string file, procedure, warning;
    int line = 0;
    long timed_launches = 0;
    std::chrono::steady_clock::time_point last_timed;
    // Of the timed launches since the last short one.
    float milliseconds = 0;
    bool is_told = false;

    void describe(const Site &region, const Warning &own) {
        file = region.file, procedure = region.procedure, line = own.line;
        warning = std::string(own.reason) + "; " + own.advice;
    }
    void tell() {
        if (!std::exchange(is_told, true)) warn({file.c_str(), procedure.c_str(), line}, "%s", warning.c_str());
    }
};

struct SlowLoops {
    std::mutex mutex;
    std::map<std::pair<const char *, int>, SlowLoop> by_line;
    std::list<Timing> timings;
    std::atomic<bool> has_timings = false;

    SlowLoop &at(const Site &region, const Warning &warning) { return by_line[{region.file, warning.line}]; }
};

namespace {

// A kernel with fewer threads takes about as long as its launch, unless they loop.
constexpr long threads_of_a_small_kernel = 8192;
constexpr long many_launches = 10000;
// The first launches are all timed. After those, a pause keeps the events under a thousandth of the run.
constexpr long launches_before_pauses = 2;
constexpr std::chrono::milliseconds pause_between_timings{10};
// A launch that takes less than this part of the patience is short.
constexpr float least_part_of_patience = 0.02f;

SlowLoops &slow_loops() { return one_per_process<SlowLoops>(); }

// In milliseconds. Nothing is timed if it is negative.
float patience() {
#ifdef ACC2CU_EMULATOR
    constexpr float usual = -1;
#else
    constexpr float usual = 50;
#endif
    static const char *const chosen = getenv("ACC2CU_SLOW_MS");
    static const float milliseconds = chosen ? strtof(chosen, nullptr) : usual;
    return milliseconds;
}

// Null unless its next launch is to be timed.
SlowLoop *if_due(const Site &region, const Warning &warning) {
    std::lock_guard<std::mutex> lock(slow_loops().mutex);
    SlowLoop &loop = slow_loops().at(region, warning);
    const auto now = std::chrono::steady_clock::now();
    const bool pauses = loop.timed_launches >= launches_before_pauses && now - loop.last_timed < pause_between_timings;
    if (loop.is_told || pauses) return nullptr;
    loop.timed_launches++, loop.last_timed = now;
    loop.describe(region, warning);
    return &loop;
}

void charge(const Timing &timing, float milliseconds) {
    std::lock_guard<std::mutex> lock(slow_loops().mutex);
    SlowLoop &loop = *timing.loop;
    loop.milliseconds = milliseconds < least_part_of_patience * patience() ? 0 : loop.milliseconds + milliseconds;
    if (loop.milliseconds >= patience()) loop.tell();
}

// Those of the selected device that the test picks.
template <class Test> std::list<Timing> take_timings(Test is_wanted) {
    std::list<Timing> taken;
    SlowLoops &all = slow_loops();
    if (!all.has_timings) return taken;
    const int device = use_device(no_site).number;
    std::lock_guard<std::mutex> lock(all.mutex);
    for (auto next = all.timings.begin(); next != all.timings.end();)
        if (const auto timing = next++; timing->device == device && is_wanted(*timing))
            taken.splice(taken.end(), all.timings, timing);
    all.has_timings = !all.timings.empty();
    return taken;
}

bool is_running(const Timing &timing) { return cudaEventQuery(timing.stop) == cudaErrorNotReady; }

// A kernel's fault stays for whoever waits for it.
void settle(const Timing &timing) {
    cudaEventSynchronize(timing.start);
    const auto started = std::chrono::steady_clock::now();
    float milliseconds = 0;
    while (is_running(timing) && milliseconds < patience()) {
        std::this_thread::yield();
        milliseconds = std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - started).count();
    }
    if (!is_running(timing)) cudaEventElapsedTime(&milliseconds, timing.start, timing.stop);
    charge(timing, milliseconds);
    cudaEventDestroy(timing.start);
    cudaEventDestroy(timing.stop);
}

}  // namespace

void SlowWorkWatch::tell(const Warning &warning) const {
    std::lock_guard<std::mutex> lock(slow_loops().mutex);
    SlowLoop &loop = slow_loops().at(region, warning);
    if (!loop.is_told) loop.describe(region, warning), loop.tell();
}

void SlowWorkWatch::before_launch(const void *kernel, long threads, cudaStream_t stream) {
    if (threads <= threads_of_a_small_kernel)
        small_launches_in_trip++;
    else
        small_launches_in_trip = small_launches_in_a_row = 0;
    const std::optional<Warning> warning = std::exchange(suspicion, std::nullopt);
    if (!warning || threads > most_threads_in_block || patience() < 0) return;
    SlowLoop *const loop = if_due(region, *warning);
    if (!loop) return;
    for (const Timing &ended : take_timings([](const Timing &other) { return !is_running(other); })) settle(ended);
    Timing &own = timing.emplace_back(Timing{loop, selected_device(), stream});
    start_timing(region, kernel, stream, own.start, own.stop);
}

void SlowWorkWatch::after_launch() {
    if (timing.empty()) return;
    check(cudaEventRecord(timing.front().stop, timing.front().stream), region, "a kernel of this region");
    std::lock_guard<std::mutex> lock(slow_loops().mutex);
    slow_loops().timings.splice(slow_loops().timings.end(), timing);
    slow_loops().has_timings = true;
}

void SlowWorkWatch::count_trip(const Warning &warning) {
    small_launches_in_a_row += std::exchange(small_launches_in_trip, 0);
    if (small_launches_in_a_row < many_launches) return;
    small_launches_in_a_row = 0;
    tell(warning);
}

void await_timings(cudaStream_t stream) {
    for (const Timing &timing : take_timings([&](const Timing &it) { return it.stream == stream; })) settle(timing);
}

void forget_timings(int device) {
    std::lock_guard<std::mutex> lock(slow_loops().mutex);
    slow_loops().timings.remove_if([&](const Timing &timing) { return timing.device == device; });
}

}  // namespace acc2cu
