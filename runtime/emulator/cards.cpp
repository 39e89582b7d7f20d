// The cards: their choice, their properties and errors, and the end of their contexts.
#include <cxxabi.h>

#include <cstdlib>

#include "emulator.h"

extern "C" void *__dso_handle;

namespace acc2cu::emulator {

namespace {

// CUDA's driver does this in an exit handler that its first call registers.
void unload(void *) {
    std::lock_guard<std::recursive_mutex> lock(machine().mutex);
    machine().is_unloaded = true;
}

int card_count() {
    const char *chosen = getenv("ACC2CU_EMULATOR_GPUS");
    return chosen ? atoi(chosen) : 1;
}

}  // namespace

bool is_card(int device) { return device >= 0 && device < card_count(); }

bool has_context() { return host_thread().has_context; }

cudaError_t ask(const Answer &answer) {
    std::lock_guard<std::recursive_mutex> lock(machine().mutex);
    if (!std::exchange(machine().is_started, true)) abi::__cxa_atexit(unload, nullptr, &__dso_handle);
    const cudaError_t error = machine().is_unloaded ? cudaErrorCudartUnloading : answer();
    if (error && error != cudaErrorNotReady) host_thread().last_error = error;
    return error;
}

cudaError_t on_card(const Answer &answer) {
    return ask([&] {
        host_thread().has_context = true;
        return machine().fault.code ? machine().fault.code : answer();
    });
}

extern "C" {

const char *cudaGetErrorString(cudaError_t error) {
    if (error && error == machine().fault.code) return machine().fault.text.c_str();
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorCudartUnloading: return "driver shutting down";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorPeerAccessAlreadyEnabled: return "peer access is already enabled";
    case cudaErrorPeerAccessNotEnabled: return "peer access has not been enabled";
    case cudaErrorHardwareStackError: return "hardware stack error";
    case cudaErrorMisalignedAddress: return "misaligned address";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    }
    return "unrecognized error code";
}

cudaError_t cudaPeekAtLastError() {
    return ask([] { return machine().fault.code ? machine().fault.code : host_thread().last_error; });
}

cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    host_thread().last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    return ask([&] { return *count = card_count(), cudaSuccess; });
}

cudaError_t cudaGetDevice(int *device) {
    return ask([&] { return *device = host_thread().device, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
    return ask([&] {
        if (!is_card(device)) return cudaErrorInvalidDevice;
        host_thread().device = device;
        host_thread().has_context = true;
        return cudaSuccess;
    });
}

cudaError_t cudaDeviceSynchronize() {
    return on_card([] { return finish_device(host_thread().device); });
}

cudaError_t cudaDeviceReset() {
    return ask([] {
        const int device = host_thread().device;
        finish_device(device);
        destroy_streams_and_events(device);
        free_blocks_of(device);
        machine().contexts.erase(device);
        return cudaSuccess;
    });
}

cudaError_t cudaDriverGetVersion(int *version) { return *version = 13000, cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int *version) { return cudaDriverGetVersion(version); }

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) {
    return on_card([] { return cudaSuccess; });
}

cudaError_t cudaSetDeviceFlags(unsigned) {
    return on_card([] { return cudaSuccess; });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
    return on_card([&] { return *value = current_context().limits[limit], cudaSuccess; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    return on_card([&] {
        constexpr size_t most_stack_bytes = 512 << 10;
        if (const cudaError_t fault = finish_device(host_thread().device)) return fault;
        if (limit == cudaLimitMallocHeapSize && current_context().has_used_heap) return cudaErrorInvalidValue;
        if (limit == cudaLimitStackSize && value > most_stack_bytes) return cudaErrorInvalidValue;
        current_context().limits[limit] = value;
        return cudaSuccess;
    });
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
    return ask([&] {
        *can = device != peer;
        return is_card(device) && is_card(peer) ? cudaSuccess : cudaErrorInvalidDevice;
    });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
    return on_card([&] {
        if (!is_card(peer) || peer == host_thread().device) return cudaErrorInvalidDevice;
        return current_context().peers.insert(peer).second ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
    });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    return on_card([&] {
        if (!is_card(peer)) return cudaErrorInvalidDevice;
        if (const cudaError_t fault = finish_device(host_thread().device)) return fault;
        return current_context().peers.erase(peer) ? cudaSuccess : cudaErrorPeerAccessNotEnabled;
    });
}

// A small card, so that threads loop over the grid even in small programs.
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    return ask([&] {
        switch (attribute) {
        case cudaDevAttrMaxThreadsPerBlock:
        case cudaDevAttrMaxThreadsPerMultiProcessor: *value = 1024; break;
        case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = most_shared_bytes; break;
        case cudaDevAttrWarpSize: *value = 32; break;
        case cudaDevAttrComputeCapabilityMajor: *value = 9; break;
        case cudaDevAttrMultiProcessorCount:
        case cudaDevAttrManagedMemory: *value = 1; break;
        default: *value = 0;
        }
        return is_card(device) ? cudaSuccess : cudaErrorInvalidDevice;
    });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    return ask([&] {
        constexpr size_t usual = usual_shared_bytes, most = most_shared_bytes;
        *properties = {
            "acc2cu emulator",         card_bytes, usual, 64 << 10, 2147483647, 512, most, most, 0, {1024, 1024, 64},
            {2147483647, 65535, 65535}};
        return is_card(device) ? cudaSuccess : cudaErrorInvalidDevice;
    });
}
}

}  // namespace acc2cu::emulator
