// Launches and copies. Asynchronous work only joins a queue, and runs when something must wait for it.
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "emulator.h"

namespace acc2cu::emulator {

namespace {

struct Card {
    std::recursive_mutex mutex;
    std::deque<std::function<void()>> queue;
    // As on a GPU, a fault spoils every later call.
    std::string fault;

    cudaError_t drain() {
        for (; !queue.empty(); queue.pop_front())
            if (fault.empty()) queue.front()();
        return fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
    }
};

Card &card() {
    static Card &only = *new Card;
    return only;
}

using Lock = std::lock_guard<std::recursive_mutex>;

thread_local cudaError_t launch_error = cudaSuccess;

bool within(dim3 size, dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

cudaError_t allocate_for(void **memory, size_t bytes, cudaMemoryType type) {
    Lock lock(card().mutex);
    *memory = allocate_block(bytes, type);
    return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

// Whether `bytes` lie within one block or outside all, and on the side that a copy's kind says.
bool suits(const void *memory, size_t bytes, cudaMemcpyKind kind, bool is_device_side) {
    const cudaMemoryType type = memory_type(memory, 1);
    if (type != memory_type(memory, bytes)) return false;
    return kind == cudaMemcpyDefault || type == cudaMemoryTypeManaged ||
           (type == cudaMemoryTypeDevice) == is_device_side;
}

}  // namespace

void defer(std::function<void()> work) {
    constexpr size_t longest_queue = 1024;
    Lock lock(card().mutex);
    if (card().queue.size() == longest_queue) card().drain();
    card().queue.push_back(std::move(work));
}

void enqueue(dim3 grid, dim3 block, size_t shared_bytes, Call call) {
    constexpr size_t most_argument_bytes = 32764;
    if (!within(grid, {2147483647, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
        block.x * block.y * block.z > 1024 || call.closure_bytes > most_argument_bytes ||
        shared_bytes > most_shared_bytes) {
        launch_error = cudaErrorInvalidConfiguration;
        return;
    }
    const std::vector<char> closure((const char *)call.closure, (const char *)call.closure + call.closure_bytes);
    defer([=] { card().fault = run_grid(grid, block, shared_bytes, {call.run, closure.data(), closure.size()}); });
}

void reuse(void *memory, size_t bytes) {
    Lock lock(card().mutex);
    // Queued kernels may still use what it held.
    card().drain();
    poison_block(memory, bytes);
}

}  // namespace acc2cu::emulator

namespace emulator = acc2cu::emulator;

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorLaunchFailure: return emulator::card().fault.c_str();
    }
    return "unrecognized error code";
}

cudaError_t cudaPeekAtLastError() {
    emulator::Lock lock(emulator::card().mutex);
    return emulator::card().fault.empty() ? emulator::launch_error : cudaErrorLaunchFailure;
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    emulator::launch_error = cudaSuccess;
    return error;
}

cudaError_t cudaDeviceSynchronize() {
    emulator::Lock lock(emulator::card().mutex);
    return emulator::card().drain();
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    return emulator::allocate_for(memory, bytes, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocManaged(void **memory, size_t bytes) {
    return emulator::allocate_for(memory, bytes, cudaMemoryTypeManaged);
}
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) {
    return emulator::allocate_for(memory, bytes, cudaMemoryTypeHost);
}
cudaError_t cudaFreeHost(void *memory) { return cudaFree(memory); }

cudaError_t cudaFree(void *memory) {
    emulator::Lock lock(emulator::card().mutex);
    if (const cudaError_t error = emulator::card().drain()) return error;
    return !memory || emulator::free_block(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    emulator::Lock lock(emulator::card().mutex);
    *total = emulator::card_bytes;
    *free = *total - emulator::bytes_in_use();
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory) {
    emulator::Lock lock(emulator::card().mutex);
    attributes->type = emulator::memory_type(memory, 1);
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t) {
    emulator::Lock lock(emulator::card().mutex);
    if (width == 0 || height == 0) return cudaSuccess;
    if (width > to_pitch || width > from_pitch ||
        !emulator::suits(to, (height - 1) * to_pitch + width, kind, kind != cudaMemcpyDeviceToHost) ||
        !emulator::suits(from, (height - 1) * from_pitch + width, kind, kind != cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    emulator::defer([=] {
        for (size_t row = 0; row < height; row++)
            memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    });
    // CUDA is done with pageable memory when the call returns.
    const bool is_pageable = !emulator::memory_type(to, 1) || !emulator::memory_type(from, 1);
    return is_pageable ? emulator::card().drain() : cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
    const cudaError_t error = cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
    return error ? error : cudaDeviceSynchronize();
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t) {
    emulator::Lock lock(emulator::card().mutex);
    if (!emulator::memory_type(to, bytes)) return cudaErrorInvalidValue;
    emulator::defer([=] { memset(to, byte, bytes); });
    return cudaSuccess;
}
