// Copies between the host and the device, and the bytes that an array stands for.
#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "byte_sets.h"

namespace acc2cu {

// staging.cpp

// Comes after the work in `stream`, and has ended when it returns.
cudaError_t copy_bytes(char *to, const char *from, size_t bytes, cudaMemcpyKind direction, cudaStream_t stream,
                       const Site &site);
void forget_couriers(int device);

// transfers.cpp

// Between the rows of one of CUDA's copies.
constexpr size_t widest_pitch = 2147483647;
// The host bytes from the first element of a box to its last.
Extent hull(const Array &array, const Box &box);
// A device address is the host's plus `shift`.
void transfer(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
              cudaStream_t stream = nullptr);
// Moves the elements of the box, and nothing between them.
void transfer(cudaMemcpyKind direction, const Array &array, const Box &box, size_t shift, const Site &site,
              cudaStream_t stream = nullptr);
void transfer(cudaMemcpyKind direction, const Runs &runs, size_t shift, const Site &site, const char *name,
              cudaStream_t stream = nullptr);
void transfer(cudaMemcpyKind direction, const std::vector<Extent> &parts, size_t shift, const Site &site,
              const char *name);
// Unlike the others, it copies attached pointers as it does any bytes.
void transfer_verbatim(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
                       cudaStream_t stream);
// Gives new device memory the values that the array's clause asks for.
void initialise(const Array &array, Extent host, size_t shift, const Site &site);

// arrays.cpp

size_t bytes_in(const Array &array, const Box &box);
// Whether the gaps of each box hold the other's elements, as with two members of an array of structures.
bool are_interleaved(const Array &a, const Box &of_a, const Array &b, const Box &of_b);

}  // namespace acc2cu
