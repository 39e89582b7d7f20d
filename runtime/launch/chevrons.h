// How the launcher of a CUDA Fortran kernel starts it.
#pragma once

#include "launcher.h"

namespace acc2cu {

// Where a kernel on the current device finds that data. It must not be host memory.
void *reach_device_data(const Site &site, const char *name, const void *address);

// One chevron launch. It returns at once, and leaves its errors for cudaGetLastError.
class Launch {
public:
    // Takes what the chevrons gave.
    explicit Launch(const Site &site);

    template <class T> T *device_data(const char *name, T *address) const {
        return (T *)reach_device_data(site, name, (const void *)address);
    }
    // A device scalar that sizes a shared array.
    template <class T> T fetch(const T &on_device) const {
        T value;
        download(&value, &on_device, sizeof value);
        return value;
    }
    // In the order of the kernel's `take`.
    template <class T> void share(long count) {
        count = max(count, 0L);
        unpadded_bytes += count * sizeof(T);
        padded_bytes = (padded_bytes + sizeof(T) - 1) / sizeof(T) * sizeof(T) + count * sizeof(T);
    }

    // For a kernel that recurses, and one that has an `Automatic`.
    void reserve_stack() const;
    void reserve_heap() const;

    template <class... Parameters, class... Arguments> void run(void (*kernel)(Parameters...), Arguments... arguments) {
        const size_t bytes = prepare((const void *)kernel);
        const Stopwatch stopwatch(site, (const void *)kernel, grid, block, stream);
#if defined ACC2CU_EMULATOR
        emulator::launch(grid, block, bytes, [=] { kernel(arguments...); });
#elif defined __CUDACC__
        kernel<<<grid, block, bytes, stream>>>(arguments...);
#endif
    }

    dim3 grid, block;
    cudaStream_t stream;

private:
    // Returns the bytes of dynamic shared memory.
    size_t prepare(const void *kernel) const;
    void download(void *host, const void *device, size_t bytes) const;

    const Site &site;
    long given_bytes, unpadded_bytes = 0, padded_bytes = 0;
};

// Lets cudaFuncGetAttributes and its kin find a kernel by its Fortran name.
struct KernelName {
    KernelName(const char *name, const void *kernel);
};

}  // namespace acc2cu
