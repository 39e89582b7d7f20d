// Long copies of pageable memory. CUDA stages them through pinned memory with one thread; several are much faster.
#include <atomic>
#include <cstring>
#include <thread>

#include "../internal.h"

namespace acc2cu {

constexpr size_t chunk_bytes = 2 << 20, most_couriers = 8, fewest_bytes = 16 << 20;

// One thread's two buffers: it fills or empties one while the other is on the bus.
struct Courier {
    char *buffers[2];
    cudaStream_t streams[2];

    cudaError_t carry(char *to, const char *from, size_t bytes, cudaMemcpyKind direction, std::atomic<size_t> &taken) {
        Extent landing[2] = {};
        const auto settle = [&](int which) {
            const cudaError_t status = cudaStreamSynchronize(streams[which]);
            if (!status) memcpy(to + landing[which].begin, buffers[which], landing[which].size());
            landing[which] = {};
            return status;
        };
        int which = 0;
        for (size_t start; (start = taken.fetch_add(chunk_bytes)) < bytes; which ^= 1) {
            const size_t size = min(chunk_bytes, bytes - start);
            const bool is_upload = direction == cudaMemcpyHostToDevice;
            if (const cudaError_t status = settle(which)) return status;
            if (is_upload)
                memcpy(buffers[which], from + start, size);
            else
                landing[which] = {start, start + size};
            const cudaError_t status =
                cudaMemcpyAsync(is_upload ? to + start : buffers[which], is_upload ? buffers[which] : from + start,
                                size, direction, streams[which]);
            if (status) return status;
        }
        const cudaError_t status = settle(which);
        return status ? status : settle(which ^ 1);
    }
};

struct Couriers {
    std::mutex mutex;
    std::map<int, std::vector<Courier>> by_device;
};

namespace {

std::vector<Courier> hire_couriers(const Site &site) {
    std::vector<Courier> couriers(min<size_t>(most_couriers, std::thread::hardware_concurrency()));
    char *pinned = nullptr;
    if (cudaHostAlloc((void **)&pinned, 2 * chunk_bytes * couriers.size(), 0))
        return cudaGetLastError(), std::vector<Courier>();
    for (Courier &courier : couriers)
        for (int which = 0; which < 2; which++, pinned += chunk_bytes) {
            courier.buffers[which] = pinned;
            check(cudaStreamCreateWithFlags(&courier.streams[which], cudaStreamNonBlocking), site, "making a stream");
        }
    return couriers;
}

}  // namespace

cudaError_t copy_bytes(char *to, const char *from, size_t bytes, cudaMemcpyKind direction, cudaStream_t stream,
                       const Site &site) {
    const auto plainly = [&] {
        const cudaError_t status = cudaMemcpyAsync(to, from, bytes, direction, stream);
        return status ? status : cudaStreamSynchronize(stream);
    };
    if (bytes < fewest_bytes || space_of(direction == cudaMemcpyHostToDevice ? from : to) != Space::host)
        return plainly();

    const int device = use_device(site).number;
    Couriers &all = one_per_process<Couriers>();
    std::lock_guard<std::mutex> lock(all.mutex);
    const auto [entry, is_new] = all.by_device.try_emplace(device);
    std::vector<Courier> &couriers = entry->second;
    if (is_new) couriers = hire_couriers(site);
    if (couriers.size() < 2) return plainly();

    // The couriers' streams wait for nothing by themselves.
    if (const cudaError_t status = stream ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize()) return status;
    std::atomic<size_t> taken = 0;
    std::atomic<cudaError_t> outcome = cudaSuccess;
    std::vector<std::thread> threads;
    threads.reserve(couriers.size());
    for (Courier &courier : couriers)
        threads.emplace_back([&] {
            cudaError_t status = cudaSetDevice(device);
            if (!status) status = courier.carry(to, from, bytes, direction, taken);
            if (status) outcome = status;
        });
    for (std::thread &thread : threads) thread.join();
    return outcome;
}

void forget_couriers(int device) {
    Couriers &all = one_per_process<Couriers>();
    std::lock_guard<std::mutex> lock(all.mutex);
    all.by_device.erase(device);
}

}  // namespace acc2cu
