// Launches, with a card's limits on their shape and their shared memory.
#include "emulator.h"

namespace acc2cu::emulator {

namespace {

struct Configuration {
    const void *kernel;
    cudaStream_t stream;
    const char *procedure;
    int line;
};
thread_local Configuration next_launch;

bool within(dim3 size, dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

size_t shared_limit(const void *kernel) {
    const auto &limits = current_context().shared_limits;
    return limits.count(kernel) ? limits.at(kernel) : usual_shared_bytes;
}

}  // namespace

void configure(const void *kernel, cudaStream_t stream, const char *procedure, int line) {
    next_launch = {kernel, stream, procedure, line};
}

void enqueue(dim3 grid, dim3 block, size_t shared_bytes, Call call) {
    on_card([&] {
        constexpr size_t most_argument_bytes = 32764;
        const int device = host_thread().device;
        Stream *const stream = stream_behind(next_launch.stream);
        if (!stream || device_of(*stream) != device) return cudaErrorInvalidResourceHandle;
        if (!within(grid, {2147483647, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
            block.x * block.y * block.z > 1024 || call.closure_bytes > most_argument_bytes)
            return cudaErrorInvalidConfiguration;
        if (shared_bytes > shared_limit(next_launch.kernel)) return cudaErrorInvalidValue;

        std::vector<char> closure((const char *)call.closure, (const char *)call.closure + call.closure_bytes);
        defer(*stream, [=, launch = next_launch, closure = std::move(closure)] {
            const DeviceAccess access;
            begin_output(machine().contexts[device].limits[cudaLimitPrintfFifoSize]);
            const Fault fault = run_grid(grid, block, shared_bytes, {call.run, closure.data(), closure.size()}, device);
            flush_output();
            if (!fault.code) return;
            machine().fault = {fault.code, std::string("in the kernel of ") + launch.procedure + " at line " +
                                               std::to_string(launch.line) + ", " + fault.text};
        });
        return cudaSuccess;
    });
}

extern "C" {

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
    return on_card([&] {
        *attributes = {0, 0, 0, 1024, 0, 90, 90, (int)shared_limit(kernel)};
        return kernel ? cudaSuccess : cudaErrorInvalidValue;
    });
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
    return on_card([&] {
        const bool is_limit = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize;
        if (!kernel || (is_limit && (size_t)value > most_shared_bytes)) return cudaErrorInvalidValue;
        if (is_limit) current_context().shared_limits[kernel] = value;
        return cudaSuccess;
    });
}

cudaError_t cudaFuncSetCacheConfig(const void *kernel, cudaFuncCache) {
    return on_card([&] { return kernel ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int threads, size_t) {
    return on_card([&] { return *blocks = threads > 0 ? 1024 / threads : 0, cudaSuccess; });
}
}

}  // namespace acc2cu::emulator
