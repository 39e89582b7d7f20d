#include "workspace.h"

#include "../internal.h"

namespace acc2cu {

namespace {

// A line of the cache, and the strictest alignment of any element.
constexpr long part_alignment = 128, shared_alignment = 16;
// With more, a multiprocessor would hold too few threads to hide any latency.
constexpr long most_shared_bytes_of_a_thread = 512;
// Reductions and teams have small static arrays of their own.
constexpr long static_shared_reserve = 8 << 10;
// A kernel must ask for more than this in all.
constexpr long unasked_shared_bytes = 48 << 10;

long rounded_up(long bytes, long alignment) { return (bytes + alignment - 1) / alignment * alignment; }

long most_dynamic_shared_bytes(const Site &site) {
    int of_block = 0;
    check(cudaDeviceGetAttribute(&of_block, cudaDevAttrMaxSharedMemoryPerBlockOptin, use_device(site).number), site,
          "querying the GPU");
    return of_block - static_shared_reserve;
}

}  // namespace

Workspace::~Workspace() {
    if (memory) region.release(memory);
}

long Workspace::reserve(const char *name, long bytes) {
    if (bytes > largest_bytes) largest = name, largest_bytes = bytes;
    return std::exchange(block_bytes, block_bytes + rounded_up(max(bytes, 1L), part_alignment));
}

long Workspace::reserve_shared(long bytes) {
    const long total = shared_bytes + rounded_up(max(bytes, 1L), shared_alignment);
    const long most = min(threads * most_shared_bytes_of_a_thread, most_dynamic_shared_bytes(region.site()));
    return total <= most ? std::exchange(shared_bytes, total) : -1;
}

dim3 Workspace::allocate_for(const void *kernel, dim3 grid) {
    const Site &site = region.site();
    if (shared_bytes > unasked_shared_bytes - static_shared_reserve)
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_dynamic_shared_bytes(site)),
              site, "giving a kernel its shared memory");
    region.share(shared_bytes);
    if (!block_bytes) return grid;

    int at_once = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&at_once, kernel, threads, shared_bytes), site,
          "querying the GPU");
    grid = shrink(grid, (long)max(at_once, 1) * use_device(site).multiprocessors);
    grid = shrink(grid, max(1L, (long)room_for_workspace(count(grid) * block_bytes, site) / block_bytes));
    blocks = count(grid);
    memory = (char *)region.allocate(largest, blocks * block_bytes);
    return grid;
}

}  // namespace acc2cu
