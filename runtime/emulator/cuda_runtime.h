// The part of CUDA that translated files and the runtime use, for a plain C++ compiler.
// This folder comes first on the include path when the target is the emulator.
#pragma once

#include <stddef.h>

#define ACC2CU_EMULATOR 1

#define __global__
#define __device__
#define __host__
// A block runs to its end on one host thread.
#define __shared__ static thread_local
#define __launch_bounds__(...)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern __thread dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorLaunchFailure,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxThreadsPerMultiProcessor };
constexpr unsigned cudaHostAllocMapped = 2;
using cudaStream_t = struct Stream *;

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

void __syncthreads();
int __shfl_sync(unsigned lanes, int value, int source);

// A thread gives way to another only at a barrier or a shuffle, so these need no lock.
template <class T> T atomicAdd(T *target, T value) {
    const T old = *target;
    *target = old + value;
    return old;
}
template <class T> T atomicCAS(T *target, T expected, T value) {
    const T old = *target;
    if (old == expected) *target = value;
    return old;
}

namespace acc2cu::emulator {

// A kernel with its arguments bound.
struct Call {
    void (*run)(const void *closure);
    const void *closure;
    size_t closure_bytes;
};
void enqueue(dim3 grid, dim3 block, Call call);

template <class Closure> void launch(dim3 grid, dim3 block, const Closure &closure) {
    enqueue(grid, block, {[](const void *stored) { (*(const Closure *)stored)(); }, &closure, sizeof closure});
}

// Makes a pooled block as strict as a fresh one of `bytes`.
void reuse(void *memory, size_t bytes);

}  // namespace acc2cu::emulator
