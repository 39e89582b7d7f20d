#include "workspace.h"

#include "../internal.h"

namespace acc2cu {

namespace {

// A line of the cache, and the strictest alignment of any element.
constexpr long part_alignment = 128, shared_alignment = 16;
// With more, a multiprocessor would hold too few threads to hide any latency.
constexpr long most_shared_bytes_of_a_thread = 512;
// A kernel may have 48 KB without asking, and its reductions and its team have small static arrays.
constexpr long unasked_shared_bytes = 32 << 10;

long rounded_up(long bytes, long alignment) { return (bytes + alignment - 1) / alignment * alignment; }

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
    if (total > count(block) * most_shared_bytes_of_a_thread) return -1;
    if (total > unasked_shared_bytes && !granted_bytes) granted_bytes = ask_for_shared();
    return total <= max(unasked_shared_bytes, granted_bytes) ? std::exchange(shared_bytes, total) : -1;
}

// Lets the kernel have all the dynamic shared memory that there is, and returns how much that is.
long Workspace::ask_for_shared() const {
    const Site &site = region.site();
    int of_block = 0;
    cudaFuncAttributes attributes;
    check(cudaDeviceGetAttribute(&of_block, cudaDevAttrMaxSharedMemoryPerBlockOptin, use_device(site).number), site,
          "querying the GPU");
    check(cudaFuncGetAttributes(&attributes, kernel), site, "querying a kernel");
    const int bytes = of_block - (int)attributes.sharedSizeBytes;
    if (bytes > attributes.maxDynamicSharedSizeBytes)
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes), site,
              "giving a kernel its shared memory");
    return bytes;
}

dim3 Workspace::allocate(dim3 grid) {
    const Site &site = region.site();
    region.share(shared_bytes);
    if (!block_bytes) return grid;

    int at_once = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&at_once, kernel, count(block), shared_bytes), site,
          "querying the GPU");
    grid = shrink(grid, (long)max(at_once, 1) * use_device(site).multiprocessors);
    grid = shrink(grid, max(1L, (long)room_for_workspace(count(grid) * block_bytes, site) / block_bytes));
    blocks = count(grid);
    memory = (char *)region.allocate(largest, blocks * block_bytes);
    return grid;
}

}  // namespace acc2cu
