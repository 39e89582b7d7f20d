// OpenACC's queues, and the memory that each stream keeps.
#pragma once

#include "../process/process.h"

namespace acc2cu {

// queues.cpp

// Programs may ask for it and name it, so it is not negative, and far from the numbers that they choose.
constexpr long first_default_queue = 1 << 30;
long &default_queue();
void set_queue(long number, cudaStream_t stream);
bool is_non_blocking(cudaStream_t stream, const Site &site);
bool is_idle(cudaStream_t stream);
bool are_queues_idle();
// Before work goes to the default stream, which CUDA does not order with a queue's non-blocking stream.
void join_queues(const Site &site);
void unbind_queues(cudaStream_t stream);
void forget_queues(int device);

// stream_memory.cpp

enum class Purpose { arrivals, posts, scan_status };

struct Kept {
    void *memory;
    size_t bytes;
    // Since it was last cleared.
    unsigned uses;
};

// It starts as zeros.
Kept kept(Purpose purpose, size_t bytes, const Device &device, cudaStream_t stream, const Site &site);
void forget_kept(int device);

}  // namespace acc2cu
