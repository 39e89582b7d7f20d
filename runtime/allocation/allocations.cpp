// The device, managed and pinned memory that the program asks for: by ALLOCATE, `malloc` or `acc_malloc`.
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "../internal.h"
#include "../launch/chevrons.h"

namespace acc2cu {

// A module's variable of fixed size. The first device that uses it gets the memory whose address the program holds.
struct ModuleData {
    int first_user = -1;
    std::map<int, char *> other_instances;
    // Empty for zeros.
    std::vector<char> initial_value;
};

struct Allocation {
    Extent extent;
    Space space;
    Owner owner;
    int device;
    cudaStream_t stream = nullptr;
    // By a reset. The program may still free it.
    bool is_destroyed = false;
    std::shared_ptr<ModuleData> module_data = {};
};

struct Allocations {
    std::recursive_mutex mutex;
    std::map<size_t, Allocation> by_address;
    std::atomic<size_t> count = 0;
};

namespace {

using AllocationLock = std::lock_guard<std::recursive_mutex>;

Allocations &allocations() { return one_per_process<Allocations>(); }

// Returns what `use` makes of the allocation that holds `address`, or of null.
template <class Use> auto with_allocation(const void *address, Use use) {
    AllocationLock lock(allocations().mutex);
    auto after = allocations().by_address.upper_bound((size_t)address);
    Allocation *const nearest = after == allocations().by_address.begin() ? nullptr : &(--after)->second;
    return use(nearest && (size_t)address < nearest->extent.end && !nearest->is_destroyed ? nearest : nullptr);
}

// On the host, and to the end of memory, if there is none.
Allocation allocation_holding(const void *address) {
    return with_allocation(address, [](const Allocation *found) {
        return found ? *found : Allocation{{0, ~size_t(0)}, Space::host, Owner::pointer, 0};
    });
}

std::vector<Allocation> all_allocations() {
    AllocationLock lock(allocations().mutex);
    std::vector<Allocation> all;
    for (const auto &[address, allocation] : allocations().by_address)
        if (!allocation.is_destroyed) all.push_back(allocation);
    return all;
}

cudaError_t obtain(Space space, void **memory, size_t bytes) {
    return space == Space::device    ? cudaMalloc(memory, bytes)
           : space == Space::managed ? cudaMallocManaged(memory, bytes)
                                     : cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
}

void give_initial_value(const Allocation &allocation, void *instance) {
    const std::vector<char> &value = allocation.module_data->initial_value;
    check(value.empty() ? cudaMemset(instance, 0, allocation.extent.size())
                        : cudaMemcpy(instance, value.data(), value.size(), cudaMemcpyDefault),
          no_site, "setting up a module's device data");
    check(cudaStreamSynchronize(nullptr), no_site, "setting up a module's device data");
}

void *instance_in(const Allocation &allocation, const void *address) {
    if (!allocation.module_data || allocation.space != Space::device) return (void *)address;
    ModuleData &data = *allocation.module_data;
    const int device = selected_device();
    const size_t offset = (size_t)address - allocation.extent.begin;
    {
        AllocationLock lock(allocations().mutex);
        if (data.first_user < 0) data.first_user = device;
        if (data.first_user == device) return (void *)address;
        if (data.other_instances.count(device)) return data.other_instances[device] + offset;
    }
    char *const instance = (char *)allocate_in(Space::device, allocation.extent.size());
    if (!instance)
        fail(no_site, "GPU %d has no room for %zu bytes of a module's data", device, allocation.extent.size());
    give_initial_value(allocation, instance);
    AllocationLock lock(allocations().mutex);
    return data.other_instances.try_emplace(device, instance).first->second + offset;
}

// Data of fixed size exists before the program can choose its device.
void reach_peer(int peer, const Site &site, const char *name) {
    const int device = selected_device();
    int can = 0;
    check(cudaDeviceCanAccessPeer(&can, device, peer), site, "querying the GPU");
    if (!can)
        fail(site,
             "'%s' is on GPU %d, which GPU %d cannot reach; allocate it after cudaSetDevice, or set ACC_DEVICE_NUM",
             name, peer, device);
    // The program may have enabled it, and an error that the program has yet to collect must stay one.
    const bool has_earlier_error = cudaPeekAtLastError() != cudaSuccess;
    if (cudaDeviceEnablePeerAccess(peer, 0) == cudaErrorPeerAccessAlreadyEnabled)
        return (void)(has_earlier_error || cudaGetLastError());
    warn(site,
         "'%s' is on GPU %d, which is slow for a kernel on GPU %d; allocate it after cudaSetDevice, or set "
         "ACC_DEVICE_NUM",
         name, peer, device);
}

}  // namespace

void *allocate_in(Space space, size_t bytes, Owner owner) {
    if (space == Space::host) return malloc(bytes);
    const int device = use_device(no_site).number;
    bytes = max<size_t>(bytes, 1);
    void *memory = nullptr;
    cudaError_t status = obtain(space, &memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
        drain_pool(no_site);
        status = obtain(space, &memory, bytes);
        cudaGetLastError();
    }
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, no_site, "allocating");
    const Extent extent = {(size_t)memory, (size_t)memory + bytes};
    forget_small_blocks_in(extent);
    AllocationLock lock(allocations().mutex);
    auto &all = allocations().by_address;
    // What lay here has been destroyed by a reset, or by the program's own cudaFree.
    for (auto old = all.lower_bound(extent.begin); old != all.end() && old->first < extent.end;) old = all.erase(old);
    all.insert({extent.begin, {extent, space, owner, device}});
    allocations().count = all.size();
    return memory;
}

std::recursive_mutex &allocation_mutex() { return allocations().mutex; }

bool has_allocations() { return allocations().count > 0; }

Allocated allocation_at(const void *memory) {
    if (const Extent block = small_block_holding(memory); block.size()) return {Space::managed, block.size()};
    // CUDA aligns to 256 bytes, which spares most of the host's own blocks the lock.
    if (!memory || (size_t)memory % 256 || !has_allocations()) return {Space::host, 0};
    AllocationLock lock(allocations().mutex);
    const auto found = allocations().by_address.find((size_t)memory);
    if (found == allocations().by_address.end()) return {Space::host, 0};
    return {found->second.space, found->second.extent.size()};
}

bool free_allocation(void *memory) {
    if (free_small_block(memory)) return true;
    const Space space = allocation_at(memory).space;
    if (space == Space::host) return false;
    // It notices a reset.
    use_device(no_site);
    std::unique_lock<std::recursive_mutex> lock(allocations().mutex);
    const auto node = allocations().by_address.extract((size_t)memory);
    allocations().count = allocations().by_address.size();
    lock.unlock();
    // A kernel's fault shows here too, and is the program's to collect.
    if (node && !node.mapped().is_destroyed) space == Space::pinned ? cudaFreeHost(memory) : cudaFree(memory);
    return true;
}

cudaError_t free_device_memory(void *memory) {
    if (!memory || free_allocation(memory)) return cudaSuccess;
    return space_of(memory) == Space::pinned ? cudaFreeHost(memory) : cudaFree(memory);
}

bool has_variables_on(int device) {
    const std::vector<Allocation> all = all_allocations();
    return std::any_of(all.begin(), all.end(), [&](const Allocation &allocation) {
        return allocation.device == device && allocation.owner == Owner::variable;
    });
}

void reset_allocations(int device) {
    for (const Allocation &allocation : all_allocations()) {
        void *const memory = (void *)allocation.extent.begin;
        if (allocation.device == device && allocation.owner == Owner::pointer) free_allocation(memory);
        if (!allocation.module_data) continue;
        const ModuleData &data = *allocation.module_data;
        if (allocation.space == Space::device ? data.first_user == device : allocation.device == device)
            give_initial_value(allocation, memory);
        if (data.other_instances.count(device)) give_initial_value(allocation, data.other_instances.at(device));
    }
}

void forget_allocations(int device) {
    AllocationLock lock(allocations().mutex);
    for (auto &[address, allocation] : allocations().by_address) allocation.is_destroyed |= allocation.device == device;
}

bool set_stream_of(const void *address, cudaStream_t stream) {
    return with_allocation(address, [&](Allocation *found) { return found && (found->stream = stream, true); });
}

cudaStream_t stream_of(const void *address) { return allocation_holding(address).stream; }

void forget_stream(cudaStream_t stream) {
    AllocationLock lock(allocations().mutex);
    for (auto &[address, allocation] : allocations().by_address)
        if (allocation.stream == stream) allocation.stream = nullptr;
}

size_t end_of_allocation(const void *address) {
    const Extent block = small_block_holding(address);
    return block.size() ? block.end : allocation_holding(address).extent.end;
}

void *instance_of(const void *address) { return instance_in(allocation_holding(address), address); }

Space space_of(const void *address) {
    if (const Space space = allocation_holding(address).space; space != Space::host) return space;
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, address), no_site, "looking up an address");
    switch (attributes.type) {
    case cudaMemoryTypeDevice: return Space::device;
    case cudaMemoryTypeManaged: return Space::managed;
    case cudaMemoryTypeHost: return Space::pinned;
    default: return Space::host;
    }
}

void *reach_device_data(const Site &site, const char *name, const void *address) {
    const Allocation allocation = allocation_holding(address);
    if (address && allocation.space == Space::host && space_of(address) == Space::host)
        fail(site, "'%s' is host memory, which a kernel cannot use; pass device or managed data", name);
    void *const instance = instance_in(allocation, address);
    if (allocation.space == Space::device && instance == address && allocation.device != selected_device())
        reach_peer(allocation.device, site, name);
    return instance;
}

void require_device_data(const Site &site, const char *name, const void *address) {
    reach_device_data(site, name, address);
}

extern "C" {

// As in CUDA C, it starts as zeros unless it is given a value.
void acc2cu_make_module_data(const Descriptor &data) {
    const auto module_data = std::make_shared<ModuleData>();
    give_initial_value(
        with_allocation(data.address, [&](Allocation *found) { return found->module_data = module_data, *found; }),
        data.address);
}

void acc2cu_keep_initial_value(const Descriptor &data) {
    const Allocation allocation = allocation_holding(data.address);
    std::vector<char> &value = allocation.module_data->initial_value;
    value.resize(allocation.extent.size());
    check(cudaMemcpy(value.data(), data.address, value.size(), cudaMemcpyDefault), no_site,
          "setting up a module's device data");
    // The assignment of that value is no use by the program.
    allocation.module_data->first_user = -1;
}
}

}  // namespace acc2cu
