// Copies and fills. Each returns as early as CUDA's page "API synchronization behavior" allows.
#include <cstring>

#include "emulator.h"

namespace acc2cu::emulator {

namespace {

struct Rectangle {
    char *address;
    size_t pitch;
};

struct Copy {
    Rectangle to, from;
    size_t width, height;

    size_t reach(Rectangle side) const { return (height - 1) * side.pitch + width; }

    void operator()() const {
        const DeviceAccess target(to.address, reach(to)), source(from.address, reach(from));
        for (size_t row = 0; row < height; row++)
            memmove(to.address + row * to.pitch, from.address + row * from.pitch, width);
    }
};

cudaMemoryType type_at(const void *memory) {
    const Block *const block = block_holding(memory, 1);
    return block ? block->type : cudaMemoryTypeUnregistered;
}

bool is_host(cudaMemoryType type) { return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost; }

// Whether `bytes` lie within one block or outside all, and on the side that a copy's kind says.
bool suits(const void *memory, size_t bytes, cudaMemcpyKind kind, cudaMemcpyKind with_this_side_on_host) {
    if (block_holding(memory, 1) != block_holding(memory, bytes)) return false;
    if (!type_at(memory) && is_in_arena(memory)) return false;
    const bool is_host_side = kind == with_this_side_on_host || kind == cudaMemcpyHostToHost;
    return kind == cudaMemcpyDefault ||
           type_at(memory) != (is_host_side ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered);
}

cudaError_t start_copy(Copy copy, cudaMemcpyKind kind, cudaStream_t handle, bool is_async) {
    return on_card([&] {
        constexpr size_t staging_bytes = 64 << 10;
        Stream *const stream = stream_behind(handle);
        if (!stream) return cudaErrorInvalidResourceHandle;
        if (copy.width == 0 || copy.height == 0) return cudaSuccess;
        if (copy.width > copy.to.pitch || copy.width > copy.from.pitch ||
            !suits(copy.to.address, copy.reach(copy.to), kind, cudaMemcpyDeviceToHost) ||
            !suits(copy.from.address, copy.reach(copy.from), kind, cudaMemcpyHostToDevice))
            return cudaErrorInvalidValue;

        const cudaMemoryType to = type_at(copy.to.address), from = type_at(copy.from.address);
        const bool may_return_early = is_async ? to && !(is_host(to) && is_host(from))
                                               : to == cudaMemoryTypeDevice && (!from || from == cudaMemoryTypeDevice);
        if (!may_return_early || (!from && copy.width * copy.height > staging_bytes))
            return defer(*stream, copy), finish(*stream);
        if (from) return defer(*stream, copy), cudaSuccess;

        // Pageable memory is read before the call returns.
        if (const cudaError_t fault = is_async ? cudaSuccess : finish(*stream)) return fault;
        std::vector<char> staged(copy.width * copy.height);
        Copy{{staged.data(), copy.width}, copy.from, copy.width, copy.height}();
        defer(*stream, [copy, staged = std::move(staged)]() mutable {
            Copy{copy.to, {staged.data(), copy.width}, copy.width, copy.height}();
        });
        return cudaSuccess;
    });
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
    return start_copy({{(char *)to, to_pitch}, {(char *)from, from_pitch}, width, height}, kind, stream, true);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
    return start_copy({{(char *)to, to_pitch}, {(char *)from, from_pitch}, width, height}, kind, nullptr, false);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

// It comes after the work of all three devices, and before their later work.
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    return on_card([&] {
        if (!is_card(to_device) || !is_card(from_device)) return cudaErrorInvalidDevice;
        for (const int device : {to_device, from_device}) finish_device(device);
        const cudaError_t error = cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
        return error ? error : cudaStreamSynchronize(nullptr);
    });
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t handle) {
    return on_card([&] {
        Stream *const stream = stream_behind(handle);
        if (!stream) return cudaErrorInvalidResourceHandle;
        if (bytes && !block_holding(to, bytes)) return cudaErrorInvalidValue;
        defer(*stream, [=] {
            const DeviceAccess access(to, bytes);
            memset(to, byte, bytes);
        });
        return cudaSuccess;
    });
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
    return on_card([&] {
        const cudaError_t error = cudaMemsetAsync(to, byte, bytes, nullptr);
        return error || type_at(to) != cudaMemoryTypeHost ? error : cudaStreamSynchronize(nullptr);
    });
}
}

}  // namespace acc2cu::emulator
