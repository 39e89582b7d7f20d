// What the parts of the runtime share, and launchers do not see.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <mutex>
#include <vector>

#include "launcher.h"

namespace acc2cu {

// messages.cpp
// For a call that no directive stands for.
constexpr Site no_site = {nullptr, nullptr, 0};
void announce_launch(const Site &site, dim3 grid, dim3 block);
[[noreturn]] void fail(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints once for each line of the program, however often that line runs.
void warn(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(cudaError_t status, const Site &site, const char *doing, const char *name = nullptr);
enum Event { launches = 1, transfers = 2 };
bool notifying(Event event);

// device.cpp
struct Device {
    int number, multiprocessors, threads_per_multiprocessor;
};
// Selects the device for the calling thread.
const Device &use_device(const Site &site);
cudaError_t select_device(long number);

// allocations.cpp
enum class Space : int { host, device, managed, pinned };
// Null if there is no room.
void *allocate_in(Space space, size_t bytes);
void free_anywhere(void *memory);
// The greatest address, for memory that `allocate_in` did not give.
size_t end_of_allocation(const void *address);
Space space_of(const void *address);
// The stream that the program has tied to an allocation, if any.
cudaStream_t stream_of(const void *address);
bool set_stream_of(const void *address, cudaStream_t stream);
void forget_stream(cudaStream_t stream);

// chevrons.cpp
const void *kernel_named(const Descriptor &name);

// pool.cpp
enum class Memory { device, mirror };
void *allocate(Memory kind, size_t bytes, const Site &site, const char *name);
void release(Memory kind, void *memory);

// transfers.cpp
struct Extent {
    size_t begin, end;

    size_t size() const { return end - begin; }
    bool holds(Extent other) const { return begin <= other.begin && other.end <= end; }
};
// The host bytes from the first element of a box to its last.
Extent hull(const Array &array, const Box &box);
// A device address is the host's plus `shift`.
void transfer(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name);
// Moves the elements of the box, and nothing between them.
void transfer(cudaMemcpyKind direction, const Array &array, const Box &box, size_t shift, const Site &site);

// data_table.cpp
struct DeviceCopy {
    Extent host;
    size_t shift;
    // The pointer that a section was taken from. It may lie before the section.
    size_t base;
    long structured_references = 0, dynamic_references = 0;
};

// The data that directives have put on the device. Its users hold `mutex`.
class DataTable {
public:
    std::mutex mutex;

    std::vector<DeviceCopy *> overlapping(Extent host);
    DeviceCopy *holding(Extent host);
    // The copy that a pointer refers to, where nothing tells which elements are meant.
    DeviceCopy *behind(size_t pointer);
    DeviceCopy &insert(const Array &array, Extent host, const Site &site);
    void erase(DeviceCopy &copy);

private:
    std::map<size_t, DeviceCopy> by_end;
};
DataTable &data_table();

// mapping.cpp
// Device memory that lasts for one region, for arrays that no device copy holds.
struct Staging {
    Extent host;
    size_t shift;
    std::vector<Array> arrays;
    // The parts that do have a device copy, which is their home.
    std::vector<DeviceCopy> present_parts;
};
std::vector<Staging> map_arrays(Arrays arrays, const Site &site);
void unmap(const Staging &staging, const Site &site);
[[noreturn]] void fail_absent(const Site &site, const Array &array);

}  // namespace acc2cu
