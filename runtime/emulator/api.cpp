// CUDA's runtime calls. A launch only queues its kernel, which runs when something must wait for it.
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "emulator.h"

namespace acc2cu::emulator {

namespace {

struct Launch {
    dim3 grid, block;
    void (*run)(const void *);
    std::vector<char> closure;
};

struct Card {
    std::mutex mutex;
    std::deque<Launch> queue;
    // As on a GPU, a fault spoils every later call.
    std::string fault;

    cudaError_t drain() {
        for (; !queue.empty(); queue.pop_front()) {
            const Launch &next = queue.front();
            if (fault.empty()) fault = run_grid(next.grid, next.block, {next.run, next.closure.data(), next.closure.size()});
        }
        return fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
    }
};

Card &card() {
    static Card &only = *new Card;
    return only;
}

thread_local cudaError_t launch_error = cudaSuccess;

bool within(dim3 size, dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

cudaError_t allocate_for(void **memory, size_t bytes, bool host_visible) {
    std::lock_guard<std::mutex> lock(card().mutex);
    *memory = allocate_block(bytes, host_visible);
    return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

}  // namespace

void enqueue(dim3 grid, dim3 block, Call call) {
    constexpr size_t longest_queue = 1024, most_argument_bytes = 32764;
    if (!within(grid, {2147483647, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
        block.x * block.y * block.z > 1024 || call.closure_bytes > most_argument_bytes) {
        launch_error = cudaErrorInvalidConfiguration;
        return;
    }
    std::lock_guard<std::mutex> lock(card().mutex);
    if (card().queue.size() == longest_queue) card().drain();
    const char *closure = (const char *)call.closure;
    card().queue.push_back({grid, block, call.run, {closure, closure + call.closure_bytes}});
}

void reuse(void *memory, size_t bytes) {
    std::lock_guard<std::mutex> lock(card().mutex);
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
    case cudaErrorLaunchFailure: break;
    }
    return emulator::card().fault.c_str();
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = emulator::launch_error;
    emulator::launch_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidValue; }

// A small card, so that threads loop over the grid even in small programs.
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    *value = attribute == cudaDevAttrMultiProcessorCount ? 1 : 1024;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) { return emulator::allocate_for(memory, bytes, false); }

cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) { return emulator::allocate_for(memory, bytes, true); }

cudaError_t cudaFree(void *memory) {
    std::lock_guard<std::mutex> lock(emulator::card().mutex);
    if (const cudaError_t error = emulator::card().drain()) return error;
    return emulator::free_block(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaFreeHost(void *memory) { return cudaFree(memory); }

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
    std::lock_guard<std::mutex> lock(emulator::card().mutex);
    if (const cudaError_t error = emulator::card().drain()) return error;
    if (width > to_pitch || width > from_pitch ||
        emulator::is_device_memory(to, (height - 1) * to_pitch + width) != (kind != cudaMemcpyDeviceToHost) ||
        emulator::is_device_memory(from, (height - 1) * from_pitch + width) != (kind != cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    for (size_t row = 0; row < height; row++) memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
    std::lock_guard<std::mutex> lock(emulator::card().mutex);
    return emulator::card().drain();
}
