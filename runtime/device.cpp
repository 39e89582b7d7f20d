// Chooses where regions run.
#include <strings.h>

#include <cstdlib>

#include "internal.h"

namespace acc2cu {

bool offloading() {
    static const bool wanted = [] {
        for (const char *name : {"ACC_DEVICE_TYPE", "ACC_DEVICE"})
            if (const char *value = getenv(name)) return strcasecmp(value, "host") != 0;
        return true;
    }();
    return wanted;
}

static Device find_device(const Site &site) {
    int present = 0;
    const cudaError_t status = cudaGetDeviceCount(&present);
    if (status != cudaSuccess || present == 0)
        fail(site, "no GPU can be used (%s); to run without one, build with --target emulator", cudaGetErrorString(status));

    Device device{};
    if (const char *value = getenv("ACC_DEVICE_NUM")) {
        char *rest;
        const long number = strtol(value, &rest, 10);
        if (*rest || number < 0 || number >= present)
            fail(site, "ACC_DEVICE_NUM is '%s', but the GPUs are numbered from 0 to %d", value, present - 1);
        device.number = number;
    }
    check(cudaDeviceGetAttribute(&device.multiprocessors, cudaDevAttrMultiProcessorCount, device.number), site,
          "querying the GPU");
    check(cudaDeviceGetAttribute(&device.threads_per_multiprocessor, cudaDevAttrMaxThreadsPerMultiProcessor, device.number),
          site, "querying the GPU");
    return device;
}

const Device &use_device(const Site &site) {
    static const Device device = find_device(site);
    static thread_local bool selected = false;
    if (!selected) check(cudaSetDevice(device.number), site, "selecting the GPU");
    selected = true;
    return device;
}

}  // namespace acc2cu
