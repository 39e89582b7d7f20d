// Chooses where regions run.
#include <strings.h>

#include <cstdlib>

#include "internal.h"

namespace acc2cu {

bool offloads_by_default() {
    static const bool wanted = [] {
        for (const char *name : {"ACC_DEVICE_TYPE", "ACC_DEVICE"})
            if (const char *value = getenv(name)) return strcasecmp(value, "host") != 0;
        return true;
    }();
    return wanted;
}

// Negative until the program chooses.
static std::atomic<int> chosen_offloading = -1, chosen_device = -1;

bool offloading() { return chosen_offloading < 0 ? offloads_by_default() : chosen_offloading > 0; }
void set_offloading(bool is_wanted) { chosen_offloading = is_wanted; }

static std::vector<Device> find_devices(const Site &site) {
    int present = 0;
    const cudaError_t status = cudaGetDeviceCount(&present);
    if (status != cudaSuccess || present == 0)
        fail(site, "no GPU can be used (%s); to run without one, build with --target emulator",
             cudaGetErrorString(status));
    std::vector<Device> devices;
    for (int number = 0; number < present; number++) {
        const auto ask = [&](cudaDeviceAttr attribute) {
            int value = 0;
            check(cudaDeviceGetAttribute(&value, attribute, number), site, "querying the GPU");
            return value;
        };
        devices.push_back({number, ask(cudaDevAttrMultiProcessorCount), ask(cudaDevAttrMaxThreadsPerMultiProcessor)});
    }
    return devices;
}

static const std::vector<Device> &devices(const Site &site) {
    static const auto &all = *new std::vector<Device>(find_devices(site));
    return all;
}

// The launchers of Open MPI, MPICH and Intel MPI, MVAPICH, Cray and Slurm each say which rank of its node a process is.
static int local_rank() {
    return setting({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID",
                    "SLURM_LOCALID"});
}

static long first_device(const Site &site) {
    const char *value = getenv("ACC_DEVICE_NUM");
    if (!value) return (long)(max(local_rank(), 0) % devices(site).size());
    char *rest;
    const long number = strtol(value, &rest, 10), present = devices(site).size();
    if (*rest || number < 0 || number >= present)
        fail(site, "ACC_DEVICE_NUM is '%s', but the GPUs are numbered from 0 to %ld", value, present - 1);
    return number;
}

static thread_local const Device *selected = nullptr;

static std::atomic<bool> is_started = false;

bool has_used_device() { return is_started; }

cudaError_t select_device(long number) {
    is_started = true;
    const cudaError_t status = cudaSetDevice(number);
    if (status == cudaSuccess) selected = &devices(no_site)[number];
    return status;
}

void choose_device(const Site &site, long number) {
    const long present = devices(site).size();
    if (number >= present) fail(site, "there is no GPU %ld; they are numbered from 0 to %ld", number, present - 1);
    chosen_device = number < 0 ? first_device(site) : number;
    check(select_device(chosen_device), site, "selecting the GPU");
}

const Device &use_device(const Site &site) {
    if (!selected) {
        devices(site);
        check(select_device(chosen_device < 0 ? first_device(site) : chosen_device.load()), site, "selecting the GPU");
    }
    return *selected;
}

}  // namespace acc2cu
