// What the parts of the emulator share.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "../process/shared_state.h"
#include "cuda_runtime.h"

namespace acc2cu::emulator {

constexpr size_t usual_shared_bytes = 48 << 10, most_shared_bytes = 227 << 10, card_bytes = 16UL << 30;

using Stream = CUstream_st;
using Event = CUevent_st;

struct Span {
    size_t begin = 0, end = 0;

    bool holds(size_t address, size_t bytes) const { return begin <= address && address + bytes <= end; }
};

// What has gone wrong in a kernel.
struct Fault {
    cudaError_t code = cudaSuccess;
    std::string text = {};
};

// cards.cpp

// What a reset of its device forgets.
struct Context {
    Stream *default_stream = nullptr;
    // By thread.
    std::map<const void *, Stream *> own_streams;
    std::map<cudaLimit, size_t> limits = {
        {cudaLimitStackSize, 1 << 10}, {cudaLimitPrintfFifoSize, 1 << 20}, {cudaLimitMallocHeapSize, 8 << 20}};
    size_t heap_bytes_in_use = 0;
    // Its size is then fixed.
    bool has_used_heap = false;
    std::set<int> peers;
    // The dynamic shared memory that kernels have asked for.
    std::map<const void *, size_t> shared_limits;
};

struct Machine {
    std::recursive_mutex mutex;
    std::map<int, Context> contexts;
    // As on a GPU, it spoils every later call.
    Fault fault;
    bool is_started = false, is_unloaded = false;
};
inline Machine &machine() { return one_per_process<Machine>(); }

struct HostThread {
    int device = 0;
    bool has_context = false;
    cudaError_t last_error = cudaSuccess;
};
inline HostThread &host_thread() { return one_per_thread<HostThread>(); }
inline Context &current_context() { return machine().contexts[host_thread().device]; }

// Each of CUDA's calls is one of these two. The second uses the current device, and fails after a kernel's fault.
using Answer = std::function<cudaError_t()>;
cudaError_t ask(const Answer &answer);
cudaError_t on_card(const Answer &answer);
bool is_card(int device);

// streams.cpp

// Null for a handle that is no stream.
Stream *stream_behind(cudaStream_t handle);
int device_of(const Stream &stream);
void defer(Stream &stream, std::function<void()> work);
// Each runs the least work that it must, and returns a kernel's fault.
cudaError_t finish(Stream &stream);
cudaError_t finish_device(int device);
// Without the work in other streams that only its next operation would wait for.
void finish_own_work(Stream &stream);
void destroy_streams_and_events(int device);

// fibres.cpp

// Runs every thread of a launch.
Fault run_grid(dim3 grid, dim3 block, size_t shared_bytes, const Call &call, int device);
// Whether the address lies just past the stack of one of the running kernel's threads.
bool is_past_a_stack(const void *address);
// Ends the running kernel.
[[noreturn]] void trap(cudaError_t code, const char *format, ...) __attribute__((format(printf, 2, 3)));

// memory.cpp

struct Block {
    Span span;
    cudaMemoryType type;
    int device;
    // What it had at first. The pool may lend a part of it.
    size_t capacity;
};
// From now on, a segmentation fault that a card would report is reported.
void handle_segmentation_faults();
void free_blocks_of(int device);
// Null unless one block holds all of those bytes.
const Block *block_holding(const void *memory, size_t bytes);
// Whether it is or was device memory.
bool is_in_arena(const void *memory);
void poison(void *memory, size_t bytes);

// Device memory can be read and written only while one of these lives.
class DeviceAccess {
public:
    // To all of it, which takes time in proportion to all that is allocated.
    DeviceAccess();
    // To those bytes, if they are the device's.
    DeviceAccess(const void *memory, size_t bytes);
    DeviceAccess(const DeviceAccess &) = delete;
    ~DeviceAccess();

private:
    void protect(int protection) const;

    Span pages;
};

// accesses.cpp

// Between these two, loads and stores must stay within the memory that the device reaches, and these.
void watch_accesses(Span stacks, Span arguments, Span shared, int device);
void stop_watching();
bool is_in_kernel();
int running_device();

// printing.cpp

// Between these two, a kernel's output collects in a circular buffer.
void begin_output(size_t buffer_bytes);
void flush_output();

}  // namespace acc2cu::emulator
