// Memory from CUDA: what the program asks for, and the runtime's own pool.
#pragma once

#include <cuda_runtime.h>

#include <mutex>

#include "../data/byte_sets.h"

// The linker defines it if every call of `free` in this link goes to `__wrap_free`.
extern "C" __attribute__((weak)) void __real_free(void *);

namespace acc2cu {

// allocations.cpp

enum class Space : int { host, device, managed, pinned };
// A variable's memory is freed by the code that gfortran makes, and a pointer's by a call.
enum class Owner { variable, pointer };
// Null if there is no room.
void *allocate_in(Space space, size_t bytes, Owner owner = Owner::variable);
// False if `allocate_in` has not got it from CUDA.
bool free_allocation(void *memory);
// Also for what the program has got from CUDA by itself.
cudaError_t free_device_memory(void *memory);
struct Allocated {
    Space space;
    size_t bytes;
};
// Of an address that `allocate_in` returned; else of no bytes, on the host.
Allocated allocation_at(const void *memory);
// Whoever holds it may call `free`, which takes it too, and must not call CUDA, whose threads call `free`.
std::recursive_mutex &allocation_mutex();
bool has_allocations();
bool has_variables_on(int device);
// What a reset does, but for the memory of variables, whose addresses must stay.
void reset_allocations(int device);
void forget_allocations(int device);
// Each device has its own instance of a module's data of fixed size. Any other address stays as it is.
void *instance_of(const void *address);
// The greatest address, for memory that `allocate_in` did not give.
size_t end_of_allocation(const void *address);
Space space_of(const void *address);
// The stream that the program has tied to an allocation, if any.
cudaStream_t stream_of(const void *address);
bool set_stream_of(const void *address, cudaStream_t stream);
void forget_stream(cudaStream_t stream);

// small_blocks.cpp

constexpr size_t most_small_bytes = 64 << 10;
// Managed memory. Null if there is no room.
void *allocate_small_block(size_t bytes);
// Empty if there is none.
Extent small_block_holding(const void *address);
// False if it is none.
bool free_small_block(void *memory);
void forget_small_blocks(int device);
// CUDA has given out these addresses again, after a reset.
void forget_small_blocks_in(Extent reused);

// pool.cpp

enum class Memory { device, mirror };
void *allocate(Memory kind, size_t bytes, const Site &site, const char *name);
void release(void *memory);
// How many of the `wanted` bytes a workspace may take.
size_t room_for_workspace(size_t wanted, const Site &site);
size_t idle_pool_bytes(const Site &site);
// Gives the current device's idle memory back to CUDA.
void drain_pool(const Site &site);
void forget_pools(int device);

}  // namespace acc2cu
