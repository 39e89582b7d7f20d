// The functions of openacc.h about data. On the host, device memory is the host's own.
#include <cstring>

#include "../data/attachments.h"
#include "../include/openacc.h"
#include "../internal.h"

namespace acc2cu {
namespace {

// Messages call the data by the function that got it.
Array bytes_at(const char *function, Motion motion, void *host, size_t bytes) {
    Array array(function, motion, (const char *)host, {{0, unknown_extent, 1}});
    array.section({{0, (long)bytes - 1}});
    return array;
}

void enter(Array array) {
    if (offloading()) enter_data(no_site, {&array});
}

void leave(Array array, bool finalize) {
    if (offloading()) exit_data(no_site, {&array}, finalize);
}

void refresh(Array array, int number) {
    if (offloading()) update(no_site, {&array}, false, queue(no_site, number));
}

void copy_between(void *to, void *from, size_t bytes, cudaMemcpyKind direction, int number) {
    if (!offloading()) return (void)memmove(to, from, bytes);
    const cudaStream_t stream = queue(no_site, number);
    use_device(no_site);
    if (direction == cudaMemcpyDeviceToDevice) {
        if (!stream) join_queues(no_site);
        check(cudaMemcpyAsync(to, from, bytes, direction, stream), no_site, "acc_memcpy_device");
        if (!stream) check(cudaStreamSynchronize(nullptr), no_site, "acc_memcpy_device");
        return;
    }
    const size_t host = size_t(direction == cudaMemcpyHostToDevice ? from : to),
                 device = (size_t)to + (size_t)from - host;
    transfer_verbatim(direction, {host, host + bytes}, device - host, no_site, "acc_memcpy", stream);
}

}  // namespace

extern "C" {

void *acc_malloc(size_t bytes) {
    return bytes ? allocate_in(offloading() ? Space::device : Space::host, bytes, Owner::pointer) : nullptr;
}

void acc_free(void *device) {
    if (!device || free_allocation(device)) return;
    if ((!offloading() && !has_used_device()) || space_of(device) == Space::host) return free(device);
    std::unique_lock<std::mutex> lock(data_table().mutex);
    const DeviceCopy *const copy = data_table().at_device_address((size_t)device);
    const bool is_device_copy = copy && !copy->is_borrowed;
    lock.unlock();
    if (is_device_copy) fail(no_site, "acc_free got the device copy of host data; use acc_delete for that");
    check(free_device_memory(device), no_site, "acc_free");
}

void acc_map_data(void *host, void *device, size_t bytes) {
    if (!offloading() || !bytes) return;
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    const Extent extent = {(size_t)host, (size_t)host + bytes};
    if (!table.overlapping(extent).empty()) fail(no_site, "acc_map_data got data that is on the device already");
    table.borrow(extent, (size_t)device);
}

void acc_unmap_data(void *host) {
    if (!offloading()) return;
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    DeviceCopy *copy = table.behind((size_t)host);
    if (!copy || !copy->is_borrowed) fail(no_site, "acc_unmap_data got data that acc_map_data has not mapped");
    if (copy->structured_references) fail(no_site, "acc_unmap_data got data that a data construct still uses");
    table.erase(*copy);
}

void *acc_deviceptr(void *host) {
    void *const device = device_address(no_site, "acc_deviceptr", host, true);
    return device != host || !offloading() || (host && space_of(host) == Space::managed) ? device : nullptr;
}

void *acc_hostptr(void *device) {
    if (!offloading()) return device;
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    const DeviceCopy *copy = table.at_device_address((size_t)device);
    if (copy) return (void *)((size_t)device - copy->shift);
    return device && space_of(device) == Space::managed ? device : nullptr;
}

int acc_is_present(void *host, size_t bytes) {
    if (!offloading()) return true;
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    return table.holding({(size_t)host, (size_t)host + max<size_t>(bytes, 1)}) ||
           (host && space_of(host) == Space::managed);
}

void *acc_copyin(void *host, size_t bytes) {
    acc_copyin_async(host, bytes, acc_async_sync);
    return acc_deviceptr(host);
}
void *acc_pcopyin(void *host, size_t bytes) { return acc_copyin(host, bytes); }
void *acc_present_or_copyin(void *host, size_t bytes) { return acc_copyin(host, bytes); }
void *acc_create(void *host, size_t bytes) {
    acc_create_async(host, bytes, acc_async_sync);
    return acc_deviceptr(host);
}
void *acc_pcreate(void *host, size_t bytes) { return acc_create(host, bytes); }
void *acc_present_or_create(void *host, size_t bytes) { return acc_create(host, bytes); }
void acc_copyout(void *host, size_t bytes) { leave(bytes_at(__func__, copyout, host, bytes), false); }
void acc_copyout_finalize(void *host, size_t bytes) { leave(bytes_at(__func__, copyout, host, bytes), true); }
void acc_delete(void *host, size_t bytes) { leave(bytes_at(__func__, remove, host, bytes), false); }
void acc_delete_finalize(void *host, size_t bytes) { leave(bytes_at(__func__, remove, host, bytes), true); }

// These use the default stream, which comes after every queue.
void acc_copyin_async(void *host, size_t bytes, int) { enter(bytes_at("acc_copyin", copyin, host, bytes)); }
void acc_create_async(void *host, size_t bytes, int) { enter(bytes_at("acc_create", create, host, bytes)); }
void acc_copyout_async(void *host, size_t bytes, int) { acc_copyout(host, bytes); }
void acc_copyout_finalize_async(void *host, size_t bytes, int) { acc_copyout_finalize(host, bytes); }
void acc_delete_async(void *host, size_t bytes, int) { acc_delete(host, bytes); }
void acc_delete_finalize_async(void *host, size_t bytes, int) { acc_delete_finalize(host, bytes); }

void acc_update_device_async(void *host, size_t bytes, int number) {
    refresh(bytes_at("acc_update_device", update_device, host, bytes), number);
}
void acc_update_self_async(void *host, size_t bytes, int number) {
    refresh(bytes_at("acc_update_self", update_host, host, bytes), number);
}
void acc_update_device(void *host, size_t bytes) { acc_update_device_async(host, bytes, acc_async_sync); }
void acc_update_self(void *host, size_t bytes) { acc_update_self_async(host, bytes, acc_async_sync); }

void acc_memcpy_to_device_async(void *to, void *from, size_t bytes, int number) {
    copy_between(to, from, bytes, cudaMemcpyHostToDevice, number);
}
void acc_memcpy_from_device_async(void *to, void *from, size_t bytes, int number) {
    copy_between(to, from, bytes, cudaMemcpyDeviceToHost, number);
}
void acc_memcpy_device_async(void *to, void *from, size_t bytes, int number) {
    copy_between(to, from, bytes, cudaMemcpyDeviceToDevice, number);
}
void acc_memcpy_to_device(void *to, void *from, size_t bytes) {
    acc_memcpy_to_device_async(to, from, bytes, acc_async_sync);
}
void acc_memcpy_from_device(void *to, void *from, size_t bytes) {
    acc_memcpy_from_device_async(to, from, bytes, acc_async_sync);
}
void acc_memcpy_device(void *to, void *from, size_t bytes) { acc_memcpy_device_async(to, from, bytes, acc_async_sync); }

// It has ended when it returns, and comes after the work in every queue of both devices.
void acc_memcpy_d2d(void *to, void *from, size_t bytes, int to_number, int from_number) {
    if (!offloading()) return (void)memmove(to, from, bytes);
    if (!bytes) return;
    const auto address_on = [&](int number, void *host, cudaMemcpyKind direction) {
        size_t address = 0;
        on_gpu(no_site, number, [&] {
            const Array array = bytes_at("acc_memcpy_d2d", present, host, bytes);
            const Extent extent = hull(array, array.touched);
            check(cudaDeviceSynchronize(), no_site, "work in a queue");
            std::lock_guard<std::mutex> lock(data_table().mutex);
            DeviceCopy *const copy = data_table().holding(extent);
            if (!copy && !is_reachable(array)) fail(no_site, "acc_memcpy_d2d got data that is not on GPU %d", number);
            if (copy) prepare_update(*copy, extent, direction, no_site, array.name);
            if (copy) copy->is_exposed = true;
            address = extent.begin + (copy ? copy->shift : 0);
        });
        return (void *)address;
    };
    void *const source = address_on(from_number, from, cudaMemcpyDeviceToHost);
    void *const target = address_on(to_number, to, cudaMemcpyHostToDevice);
    if (target == source) return;
    forget_attachments({(size_t)target, (size_t)target + bytes});
    check(cudaMemcpy(target, source, bytes, cudaMemcpyDefault), no_site, "acc_memcpy_d2d");
    check(cudaStreamSynchronize(nullptr), no_site, "acc_memcpy_d2d");
}
void acc_memcpy_d2d_async(void *to, void *from, size_t bytes, int to_number, int from_number, int) {
    acc_memcpy_d2d(to, from, bytes, to_number, from_number);
}

void acc_attach(void *pointer) { enter(Array::pointer(__func__, attach, pointer)); }
void acc_detach(void *pointer) { leave(Array::pointer(__func__, detach, pointer), false); }
void acc_detach_finalize(void *pointer) { leave(Array::pointer(__func__, detach, pointer), true); }
void acc_attach_async(void *pointer, int) { acc_attach(pointer); }
void acc_detach_async(void *pointer, int) { acc_detach(pointer); }
void acc_detach_finalize_async(void *pointer, int) { acc_detach_finalize(pointer); }
}

}  // namespace acc2cu
