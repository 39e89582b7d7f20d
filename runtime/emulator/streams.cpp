// Streams, events, and what a program may ask about the card. All streams share the one queue.
#include <chrono>
#include <cstring>

#include "emulator.h"

namespace emulator = acc2cu::emulator;

struct Stream {};
struct Event {
    std::chrono::steady_clock::time_point reached;
    bool is_recorded = false;
};

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return *stream = new Stream, cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return cudaDeviceSynchronize(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }

cudaError_t cudaEventCreate(cudaEvent_t *event) { return *event = new Event, cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaDeviceSynchronize(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
    emulator::defer([event] { *event = {std::chrono::steady_clock::now(), true}; });
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    emulator::defer([event] { delete event; });
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    if (!start->is_recorded || !end->is_recorded) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(end->reached - start->reached).count();
    return cudaSuccess;
}

static thread_local int current_card = 0;

static int card_count() {
    const char *chosen = getenv("ACC2CU_EMULATOR_GPUS");
    return chosen ? atoi(chosen) : 1;
}

cudaError_t cudaGetDeviceCount(int *count) { return *count = card_count(), cudaSuccess; }
cudaError_t cudaGetDevice(int *device) { return *device = current_card, cudaSuccess; }
cudaError_t cudaSetDevice(int device) {
    return device < 0 || device >= card_count() ? cudaErrorInvalidDevice : (current_card = device, cudaSuccess);
}
cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
cudaError_t cudaDriverGetVersion(int *version) { return *version = 13000, cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int *version) { return cudaDriverGetVersion(version); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceSetLimit(int, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceCanAccessPeer(int *can, int, int) { return *can = 0, cudaSuccess; }
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return cudaErrorInvalidDevice; }
cudaError_t cudaDeviceDisablePeerAccess(int) { return cudaErrorInvalidDevice; }

// A small card, so that threads loop over the grid even in small programs.
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = 1024; break;
    case cudaDevAttrWarpSize: *value = 32; break;
    case cudaDevAttrComputeCapabilityMajor: *value = 9; break;
    case cudaDevAttrMultiProcessorCount:
    case cudaDevAttrManagedMemory: *value = 1; break;
    default: *value = 0;
    }
    return cudaSetDevice(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    constexpr size_t usual = 48 << 10, most = emulator::most_shared_bytes;
    *properties = {"acc2cu emulator", emulator::card_bytes,      usual, 64 << 10, 2147483647, 512, most, most, 0,
                   {1024, 1024, 64},  {2147483647, 65535, 65535}};
    return cudaSetDevice(device);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
    *attributes = {0, 0, 0, 1024, 0, 90, 90, emulator::most_shared_bytes};
    return kernel ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute, int value) {
    return kernel && value <= emulator::most_shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaFuncSetCacheConfig(const void *, cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int threads, size_t) {
    return *blocks = threads > 0 ? 1024 / threads : 0, cudaSuccess;
}
