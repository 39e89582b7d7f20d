// What the parts of the emulator share.
#pragma once

#include <functional>
#include <string>

#include "cuda_runtime.h"

namespace acc2cu::emulator {

constexpr int most_shared_bytes = 227 << 10;
constexpr size_t card_bytes = 16UL << 30;

struct Span {
    size_t begin = 0, end = 0;

    bool holds(size_t address, size_t bytes) const { return begin <= address && address + bytes <= end; }
};

// api.cpp
// Puts work in the queue.
void defer(std::function<void()> work);

// fibres.cpp
// Runs every thread of a launch. Returns what went wrong, or nothing.
std::string run_grid(dim3 grid, dim3 block, size_t shared_bytes, const Call &call);
// Ends the running kernel.
[[noreturn]] void trap(const char *format, ...) __attribute__((format(printf, 1, 2)));

// memory.cpp
void *allocate_block(size_t bytes, cudaMemoryType type);
bool free_block(void *memory);
// Of the block that holds all of those bytes.
cudaMemoryType memory_type(const void *memory, size_t bytes);
size_t bytes_in_use();
void poison_block(void *memory, size_t bytes);
// Between these two, loads and stores must stay within device memory, and these.
void watch_accesses(Span stacks, Span arguments, Span shared);
void poison(void *memory, size_t bytes);
void stop_watching();

}  // namespace acc2cu::emulator
