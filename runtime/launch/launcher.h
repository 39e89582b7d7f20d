// What launchers call: the host side of each directive.
#pragma once

#include <cuda_runtime.h>

#include "../data/arrays.h"
#include "../kernels/intrinsics.h"

namespace acc2cu {

// False when the user has asked for the host, with ACC_DEVICE_TYPE.
bool offloading();

// What CUDA Fortran uses where it names no stream.
cudaStream_t &default_stream();
void require_device_data(const Site &site, const char *name, const void *address);

// A data construct. Each thread's constructs end in the reverse order of their beginnings.
void data_begin(const Site &site, Arrays arrays, bool is_declaration = false);
void data_end();

void enter_data(const Site &site, Arrays arrays);
void exit_data(const Site &site, Arrays arrays, bool finalize);
void update(const Site &site, Arrays arrays, bool if_present, cudaStream_t stream = nullptr);
// For `declare`: static data, and allocatables, whose device copies follow them.
void declare(const Site &site, Arrays arrays);
void after_allocate(const Site &site, Arrays arrays, bool is_local);
void before_deallocate(const Site &site, Arrays arrays);

// acc_async_noval and acc_async_sync.
constexpr long unnamed_queue = -1, no_queue = -2;
cudaStream_t queue(const Site &site, long number);
// For those queues, or for all. The host waits unless a stream does.
void wait(const Site &site, std::initializer_list<long> numbers, cudaStream_t waiter = nullptr);

// `set`, `init` and `shutdown`. A type is an acc_device_t, and a negative number the usual device.
void set_device_type(const Site &site, long type);
void set_device_number(const Site &site, long number);
void set_default_queue(const Site &site, long number);
void start_device(const Site &site, long type, long number);
void stop_device(const Site &site, long type, long number);

bool start_profile();

// Lives around one launch, which it announces, counts and, for a profile, times.
class Stopwatch {
public:
    // `version` names a kernel that runs instead of its loop's usual one.
    Stopwatch(const Site &site, const void *kernel, dim3 grid, dim3 block, cudaStream_t stream,
              const char *version = "");
    Stopwatch(const Stopwatch &) = delete;
    ~Stopwatch();

private:
    Site site;
    dim3 grid, block;
    cudaStream_t stream;
    const char *version;
    cudaEvent_t start = nullptr, stop = nullptr;
};

// Blocks along one axis of a grid, for `trips` iterations of which a block takes `per_block`.
inline unsigned blocks(long trips, long per_block, long most) {
    return (unsigned)max(1L, min((trips + per_block - 1) / per_block, most));
}
constexpr long most_blocks_x = 2147483647, most_blocks_yz = 65535;
constexpr int warp_size = 32, most_threads_in_block = 1024, most_threads_z = 64;

inline long count(dim3 size) { return (long)size.x * size.y * size.z; }

// The `usual` block, with the threads that a short loop would leave idle moved to the other axes. `x`, `y` and `z` are
// the threads that each could use.
inline dim3 fitted(dim3 usual, long x, long y, long z = 1) {
    unsigned spare = 1;
    const auto shrink = [&](unsigned &width, long useful) {
        for (; width > 1 && width / 2 >= useful; width /= 2) spare *= 2;
    };
    const auto grow = [&](unsigned &width, long useful) {
        for (; spare > 1 && width < useful; spare /= 2) width *= 2;
    };
    dim3 block = usual;
    shrink(block.x, x), shrink(block.y, y);
    grow(block.y, y), grow(block.x, x), grow(block.z, min<long>(z, most_threads_z));
    block.x *= spare;
    return block;
}

inline long elements(const Array &array) { return (array.end - array.begin) / array.element_bytes; }

// Each block's partial result of a reduction, and how many have been stored. `arrived` is zero between kernels.
template <class Partial> struct ReductionBuffer {
    Partial *partials;
    unsigned *arrived;
};

// Where the blocks of a scan post their totals.
struct ScanStatus {
    void *places;
    unsigned *arrived, launch;
};

// Of a loop that gets only a small part of the card.
struct Warning {
    int line;
    const char *reason, *advice;
};

// One run of a compute construct. It owns the device memory that it takes.
class Region {
public:
    explicit Region(const Site &site);
    Region(const Region &) = delete;
    // Waits for the kernels and brings their results back.
    ~Region();

    // Runs on `stream`, and does not wait at its end unless the host needs something of it.
    void run_ahead(cudaStream_t stream);
    void run_in_queue(long number);

    // Before `map`, if kernels use pointers as values. Its clauses then attach, and any device data may change.
    void follows_pointers();
    // Finds or makes the device copies. Arrays that overlap on the host overlap on the device too.
    void map(Arrays arrays);

    // After `map`: where pointers lie in an array's elements, and in the structs of a size that pointers lead to.
    void pointers_in(const Array &array, Offsets offsets);
    void pointers_in(size_t struct_bytes, Offsets offsets);
    // Gives those the addresses of the device. The host gets its own again.
    void translate_pointers(bool are_changed);

    // After `map`: a pointer's value on the other side. One that is null, managed or unknown stays as it is.
    template <class T> T *device_pointer(T *host) const { return (T *)device_address((size_t)host); }
    template <class T> T *host_pointer(T *device) const { return (T *)host_address((size_t)device); }

    // Before a kernel that recurses, and one that has an `Automatic`.
    void reserve_stack() const;
    void reserve_heap() const;

    // Blocks along an axis on which threads do not loop over the grid.
    unsigned covering_blocks(long trips, long per_block) const;
    // Shrinks a grid to `waves` times the blocks that the device runs at once.
    dim3 resident(dim3 grid, int threads, int waves) const;
    // Repeats a small grid along z, to share a loop of `trips` for which each thread would take `steps`, and in
    // a slice at least `fewest_steps`.
    dim3 sliced(dim3 grid, int threads, long trips, long steps, long fewest_steps) const;
    // Gives each block of the next launch that much dynamic shared memory.
    void share(size_t bytes) { shared_bytes = bytes; }

    template <class... Parameters, class... Arguments>
    void launch(int line, void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... arguments) {
        const cudaStream_t stream = prepare_launch(line, (const void *)kernel, grid, block);
        const Stopwatch stopwatch(at(line), (const void *)kernel, grid, block, stream, version);
#if defined ACC2CU_EMULATOR
        emulator::launch(grid, block, shared_bytes, [=] { kernel(arguments...); });
#elif defined __CUDACC__
        kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
#endif
        shared_bytes = 0, version = "";
        check_launch();
    }

    // For a grid that covers its loops, however long. The kernel takes the number of the launch's first block.
    template <class... Parameters, class... Arguments>
    void cover(int line, void (*kernel)(dim3, Parameters...), dim3 grid, dim3 block, Arguments... arguments) {
        const size_t bytes = shared_bytes;
        const char *const name = version;
        for (long z = 0; z < grid.z; z += most_blocks_yz)
            for (long y = 0; y < grid.y; y += most_blocks_yz) {
                shared_bytes = bytes, version = name;
                launch(line, kernel, dim3(grid.x, min(grid.y - y, most_blocks_yz), min(grid.z - z, most_blocks_yz)),
                       block, dim3(0, y, z), arguments...);
            }
    }

    // The threads to share each of `rows` iterations, whose inner loops have about `length`: up to 32, or 256.
    // Each gets at least `steps` of those, unless the card would then be idle.
    int lanes_for(long rows, long length, long steps) const;
    long multiprocessors() const;
    // Counts of those that have ended, which are zero between kernels.
    unsigned *arrivals(long counts = 1) const;
    void *posts(size_t bytes) const;
    ScanStatus scan_status(size_t bytes) const;
    void clear(void *memory, size_t bytes) const;

    // Each of these warns once.
    void warn(const Warning &warning) const;
    // If the loop `is_long`, or if the next launch has few threads and turns out to take long.
    void warn_if_slow(const Warning &warning, bool is_long = false) const;
    // For each trip of a loop in the launcher: if it has started a great many small kernels.
    void warn_if_idle(const Warning &warning) const;
    // Tells the profile that the next launch is not of its loop's usual kernel.
    void name_version(const char *kernel) { version = kernel; }

    // An element that the launcher itself needs, such as a loop's bound.
    template <class T> T fetch(const T &on_device) {
        T value;
        download(&value, &on_device, sizeof value);
        return value;
    }

    // A host scalar's value and its result. Both use its device copy, if a data directive made one.
    template <class T> T read(const char *name, const T *host) {
        T value;
        read_scalar(name, &value, host, sizeof value);
        return value;
    }
    template <class T> void write(const char *name, T *host, T value) {
        write_scalar(name, host, &value, sizeof value);
        if constexpr (std::is_integral_v<T>) note_host_value(host, &value, sizeof value);
    }
    // Stops if the device has a newer value of a subscript that the host has already used.
    template <class T> void require_host_value(const char *name, const T *host) {
        check_host_value(name, host, sizeof(T));
    }

    const Site &site() const;
    cudaStream_t stream() const;
    void wait();
    // What its kernels are about to do, which tells `wait` how long it must take.
    void expect_totals();
    void expect_store(void *mirror, size_t bytes);

    void *allocate(const char *name, size_t bytes);
    void release(void *memory);
    // Room for one scalar on the device, and in host memory that the device can write.
    void allocate_cell(void **device, void **mirror);

private:
    Site at(int line) const;
    size_t device_address(size_t host) const;
    size_t host_address(size_t device) const;
    cudaStream_t prepare_launch(int line, const void *kernel, dim3 grid, dim3 block);
    void check_launch();
    void download(void *host, const void *device, size_t bytes);
    void read_scalar(const char *name, void *value, const void *host, size_t bytes);
    void write_scalar(const char *name, void *host, const void *value, size_t bytes);
    void note_host_value(const void *host, const void *value, size_t bytes);
    void check_host_value(const char *name, const void *host, size_t bytes);

    struct State;
    State *state;
    size_t shared_bytes = 0;
    const char *version = "";
};

// Device memory for the rest of a scope. Kernels run in order, so it may be reused before they end.
template <class T> class Scratch {
public:
    Scratch(Region &region, const char *name, long count)
        : region(region), bytes(max(count, 1L) * sizeof(T)), memory((T *)region.allocate(name, bytes)) {}
    Scratch(const Scratch &) = delete;
    ~Scratch() { region.release(memory); }
    T *get() const { return memory; }
    T *cleared() const { return region.clear(memory, bytes), memory; }
    ReductionBuffer<T> reduction_buffer() const {
        region.expect_totals();
        return {memory, region.arrivals()};
    }

private:
    Region &region;
    size_t bytes;
    T *memory;
};

// A kernel's handle on a scalar that kernels write.
template <class T> struct Cell {
    T value;
    T *device, *mirror;
    bool on_device;

    __device__ T load() const { return on_device ? *device : value; }
    __device__ void store(T result) const { *device = *mirror = result; }
};

// A scalar that kernels write. It passes from kernel to kernel on the device, and the launcher
// waits for it only when it needs the value itself.
template <class T> class Scalar {
public:
    Scalar(Region &region, T value = T()) : region(region) {
        state.value = value;
        state.on_device = false;
        region.allocate_cell((void **)&state.device, (void **)&state.mirror);
    }
    Scalar(const Scalar &) = delete;

    void operator=(T value) {
        state.value = value;
        state.on_device = false;
    }
    T get() {
        if (state.on_device) {
            region.wait();
            *this = *state.mirror;
        }
        return state.value;
    }
    // For a kernel that loads it.
    Cell<T> input() const { return state; }
    // For a kernel that is sure to store it.
    Cell<T> output() {
        const Cell<T> before = state;
        state.on_device = true;
        region.expect_store(state.mirror, sizeof(T));
        return before;
    }

private:
    Region &region;
    Cell<T> state;
};

}  // namespace acc2cu
