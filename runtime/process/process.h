// What a process has one of: its messages, its choice of devices, its end and its counters.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "../launch/launcher.h"
#include "shared_state.h"

namespace acc2cu {

// messages.cpp

// For a call that no directive stands for.
constexpr Site no_site = {nullptr, nullptr, 0};
void announce_launch(const Site &site, dim3 grid, dim3 block);
[[noreturn]] void fail(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints once for each line of the program, however often that line runs.
void warn(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(cudaError_t status, const Site &site, const char *doing, const char *name = nullptr);
// A card does not say why a kernel has faulted. These are what this thread's running kernels may have done.
struct FaultSuspects {
    bool pointers = false, recursion = false;
    // The first few whose subscripts they check.
    const char *arrays[6] = {};

    void add_array(const char *name) {
        for (const char *&known : arrays)
            if (!known || known == name) return void(known = name);
    }
};
inline FaultSuspects &fault_suspects() { return one_per_thread<FaultSuspects>(); }
std::string spell(dim3 size);
// The number in the first of those environment variables that is set, or 0.
int setting(std::initializer_list<const char *> names);
enum Event { launches = 1, transfers = 2 };
bool notifying(Event event);

// device.cpp

struct Device {
    int number, multiprocessors, threads_per_multiprocessor;

    long resident_threads() const { return (long)multiprocessors * threads_per_multiprocessor; }
};
// Selects the device for the calling thread. It follows the program's own calls of cudaSetDevice and cudaDeviceReset.
const Device &use_device(const Site &site);
// The number of the device that `use_device` gave last.
int selected_device();
// While it lives only the runtime calls CUDA on this thread, so `use_device` need not ask.
struct HeldDevice {
    explicit HeldDevice(const Site &site);
    HeldDevice(const HeldDevice &) = delete;
    ~HeldDevice();

    const Device &device;
};
std::vector<int> used_devices();
// After a reset, which has destroyed all that the runtime had there.
void forget_device(int number);
// False while no device address can exist.
bool has_used_device();
// That have used one.
bool has_several_threads();
cudaError_t select_device(long number);
// By OpenACC's number. Those past the last GPU wrap round, and each still has device copies of its own.
void select_numbered(const Site &site, long number);
int numbered_device(const Site &site);
// The first thread also chooses for those that have none yet. A negative number is the default.
void choose_device(const Site &site, long number);
bool offloads_by_default();
void set_offloading(bool is_wanted);

// Runs `work` with that GPU selected, or the current one for a negative number.
template <class Work> void on_gpu(const Site &site, long number, Work work) {
    const int current = numbered_device(site);
    if (number < 0 || number == current) return work();
    select_numbered(site, number);
    work();
    select_numbered(site, current);
}

// exit.cpp

// Once CUDA has started.
void run_exit_handlers_before_cuda_ends();
bool has_cuda_ended();

// profile.cpp

struct Counters {
    std::atomic<unsigned long> regions, kernels, allocations, releases, uploads, downloads, bytes_allocated, bytes_in,
        bytes_out;
};
inline Counters &counters() { return one_per_process<Counters>(); }
// Makes both events, and records the first.
void start_timing(const Site &site, const void *kernel, cudaStream_t stream, cudaEvent_t &start, cudaEvent_t &stop);
void note_entry(const Site &site);
void note_transfer(const Site &site, bool is_upload, size_t bytes, double microseconds);

}  // namespace acc2cu
