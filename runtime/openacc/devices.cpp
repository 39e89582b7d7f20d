// The functions of openacc.h and accel.h about devices and queues.
#include <string>

#include "../include/accel.h"
#include "../internal.h"

namespace acc2cu {
namespace {

bool means_gpu(long type) {
    return type == acc_device_nvidia || type == acc_device_not_host ||
           (type == acc_device_default && offloads_by_default()) ||
           ((type == acc_device_current || type == acc_device_none) && offloading());
}

// The current device's number may lie past the last GPU.
bool is_known(int number, acc_device_t type) {
    return number < acc_get_num_devices(type) ||
           (means_gpu(type) && has_used_device() && number == numbered_device(no_site));
}

// What `ask` gives with that device current.
template <class Ask> int asked_on(int number, Ask ask) {
    if (!offloading()) return ask();
    int answer = 0;
    on_gpu(no_site, number, [&] { answer = ask(); });
    return answer;
}

}  // namespace

void set_device_type(const Site &site, long type) {
    if (type == acc_device_radeon)
        fail(site, "there is no device of that type; acc2cu runs on NVIDIA's GPUs and on the host");
    set_offloading(means_gpu(type));
}

void set_device_number(const Site &site, long number) {
    if (offloading()) choose_device(site, number);
}

void set_default_queue(const Site &, long number) {
    if (number != acc_async_noval) default_queue() = number == acc_async_default ? first_default_queue : number;
}

void start_device(const Site &site, long type, long number) {
    set_device_type(site, type);
    if (number >= 0) set_device_number(site, number);
    if (offloading()) use_device(site);
}

void stop_device(const Site &site, long type, long number) {
    if (!means_gpu(type) || has_cuda_ended()) return;
    for (const int used : used_devices()) {
        if (number >= 0 && used != number) continue;
        on_gpu(site, used, [&] {
            check(cudaDeviceSynchronize(), site, "work in a queue");
            DataTable &table = data_table();
            std::lock_guard<std::mutex> lock(table.mutex);
            table.clear();
            drain_pool(site);
        });
    }
}

extern "C" {

int acc_get_num_devices(acc_device_t type) {
    int count = 0;
    if (!means_gpu(type)) return type != acc_device_radeon;
    return cudaGetDeviceCount(&count) ? cudaGetLastError(), 0 : count;
}

void acc_set_device_type(acc_device_t type) { set_device_type(no_site, type); }
void acc_set_device(acc_device_t type) { acc_set_device_type(type); }
acc_device_t acc_get_device_type() { return offloading() ? acc_device_nvidia : acc_device_host; }
acc_device_t acc_get_device() { return acc_get_device_type(); }
int acc_get_device_num(acc_device_t type) { return means_gpu(type) ? numbered_device(no_site) : 0; }

void acc_set_device_num(int number, acc_device_t type) {
    set_device_type(no_site, type);
    set_device_number(no_site, number);
}

size_t acc_get_property(int number, acc_device_t type, acc_device_property_t property) {
    if (!means_gpu(type)) return property == acc_property_shared_memory_support;
    if (!is_known(number, type)) return 0;
    size_t free = 0, total = 0;
    on_gpu(no_site, number, [&] {
        check(cudaMemGetInfo(&free, &total), no_site, "querying the GPU");
        // What the pool holds for reuse is free as far as the program can tell.
        free += idle_pool_bytes(no_site);
    });
    return property == acc_property_memory ? total : property == acc_property_free_memory ? free : 0;
}

const char *acc_get_property_string(int number, acc_device_t type, acc_device_property_t property) {
    if (property < acc_property_name || !is_known(number, type)) return nullptr;
    if (!means_gpu(type)) return "host";
    cudaDeviceProp found{};
    int driver = 0;
    check(cudaGetDeviceProperties(&found, number < 0 ? use_device(no_site).number : number % acc_get_num_devices(type)),
          no_site, "querying the GPU");
    check(cudaDriverGetVersion(&driver), no_site, "querying the GPU");
    static std::mutex mutex;
    static auto &texts = *new std::set<std::string>;
    std::lock_guard<std::mutex> lock(mutex);
    return texts
        .insert(property == acc_property_name     ? found.name
                : property == acc_property_vendor ? "NVIDIA"
                                                  : std::to_string(driver))
        .first->c_str();
}

void acc_init(acc_device_t type) { start_device(no_site, type, -1); }
void acc_init_device(int number, acc_device_t type) { start_device(no_site, type, number); }
void acc_shutdown(acc_device_t type) { stop_device(no_site, type, -1); }
void acc_shutdown_device(int number, acc_device_t type) { stop_device(no_site, type, number); }
// In a region the translator gives the answer.
int acc_on_device(acc_device_t type) { return type == acc_device_host; }

int acc_async_test(int number) { return !offloading() || (use_device(no_site), is_idle(queue(no_site, number))); }
int acc_async_test_all() { return !offloading() || are_queues_idle(); }

void acc_wait_async(int number, int waiter) {
    if (offloading()) wait(no_site, {number}, queue(no_site, waiter));
}

void acc_wait_all_async(int waiter) {
    if (offloading()) wait(no_site, {}, queue(no_site, waiter));
}

int acc_wait_any(int count, int numbers[]) {
    for (bool is_waiting = true; std::exchange(is_waiting, false);)
        for (int at = 0; at < count; at++) {
            if (numbers[at] == acc_async_sync) continue;
            if (acc_async_test(numbers[at])) return at;
            is_waiting = true;
        }
    return -1;
}

int acc_async_test_device(int number, int device) {
    return asked_on(device, [&] { return acc_async_test(number); });
}
int acc_async_test_all_device(int device) { return asked_on(device, acc_async_test_all); }
int acc_wait_any_device(int count, int numbers[], int device) {
    return asked_on(device, [&] { return acc_wait_any(count, numbers); });
}

// The waiter is a queue of the current device.
void acc_wait_device_async(int number, int waiter, int device) {
    if (!offloading()) return;
    const cudaStream_t stream = queue(no_site, waiter);
    on_gpu(no_site, device, [&] { wait(no_site, {number}, stream); });
}

void acc_wait_all_device_async(int waiter, int device) {
    if (!offloading()) return;
    const cudaStream_t stream = queue(no_site, waiter);
    on_gpu(no_site, device, [&] { wait(no_site, {}, stream); });
}

void acc_wait_device(int number, int device) { acc_wait_device_async(number, acc_async_sync, device); }
void acc_wait_all_device(int device) { acc_wait_all_device_async(acc_async_sync, device); }
void acc_wait(int number) { acc_wait_async(number, acc_async_sync); }
void acc_async_wait(int number) { acc_wait(number); }
void acc_wait_all() { acc_wait_all_async(acc_async_sync); }
void acc_async_wait_all() { acc_wait_all(); }
void acc_sync() { acc_wait_all(); }
int acc_get_default_async() { return default_queue(); }
void acc_set_default_async(int number) { set_default_queue(no_site, number); }
void *acc_get_cuda_stream(int number) { return offloading() ? queue(no_site, number) : nullptr; }
int acc_set_cuda_stream(int number, void *stream) {
    return offloading() && (set_queue(number, (cudaStream_t)stream), true);
}

unsigned long acc_get_memory() { return acc_get_property(-1, acc_device_current, acc_property_memory); }
unsigned long acc_get_free_memory() { return acc_get_property(-1, acc_device_current, acc_property_free_memory); }
unsigned long acc_regions() { return counters().regions; }
unsigned long acc_kernels() { return counters().kernels; }
unsigned long acc_allocs() { return counters().allocations; }
unsigned long acc_frees() { return counters().releases; }
unsigned long acc_copyins() { return counters().uploads; }
unsigned long acc_copyouts() { return counters().downloads; }
unsigned long acc_bytesalloc() { return counters().bytes_allocated; }
unsigned long acc_bytesin() { return counters().bytes_in; }
unsigned long acc_bytesout() { return counters().bytes_out; }
}

}  // namespace acc2cu
