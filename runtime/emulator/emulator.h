// What the parts of the emulator share.
#pragma once

#include <string>

#include "cuda_runtime.h"

namespace acc2cu::emulator {

struct Span {
    size_t begin = 0, end = 0;

    bool holds(size_t address, size_t bytes) const { return begin <= address && address + bytes <= end; }
};

// fibres.cpp
// Runs every thread of a launch. Returns what went wrong, or nothing.
std::string run_grid(dim3 grid, dim3 block, const Call &call);
// Ends the running kernel.
[[noreturn]] void trap(const char *format, ...) __attribute__((format(printf, 1, 2)));

// memory.cpp
void *allocate_block(size_t bytes, bool host_visible);
bool free_block(void *memory);
bool is_device_memory(const void *memory, size_t bytes);
void poison_block(void *memory, size_t bytes);
// Between these two, loads and stores must stay within device memory, the stacks and the arguments.
void watch_accesses(Span stacks, Span arguments);
void stop_watching();

}  // namespace acc2cu::emulator
