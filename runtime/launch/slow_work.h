// Tells of long work that gets only a small part of the card, where no test at the launch could foresee it.
#pragma once

#include <list>
#include <optional>

#include "launcher.h"

namespace acc2cu {

struct SlowLoop;

// One launch, between two events.
struct Timing {
    SlowLoop *loop;
    int device;
    cudaStream_t stream;
    cudaEvent_t start = nullptr, stop = nullptr;
};

// For one run of a region. Each warning comes once, at the line of its loop.
class SlowWorkWatch {
public:
    explicit SlowWorkWatch(const Site &region) : region(region) {}

    void tell(const Warning &warning) const;
    // Of the next launch.
    void suspect(const Warning &warning) { suspicion = warning; }
    void before_launch(const void *kernel, long threads, cudaStream_t stream);
    void after_launch();
    void count_trip(const Warning &warning);

private:
    const Site &region;
    std::optional<Warning> suspicion;
    // Of the launch that is under way, if it is timed.
    std::list<Timing> timing;
    long small_launches_in_trip = 0, small_launches_in_a_row = 0;
};

// For a thread that is about to wait for the stream. A warning then comes while its kernel still runs.
void await_timings(cudaStream_t stream);
void forget_timings(int device);

}  // namespace acc2cu
