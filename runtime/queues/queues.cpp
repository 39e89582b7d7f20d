// OpenACC's queues. Each is a stream that the default stream waits for, and that waits for it.
//
// The program may give a queue a stream of its own. That may be non-blocking, and the runtime then makes those waits.
// It may also be destroyed without a word, so whatever does not name the queue waits for the whole device.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {

struct Queue {
    cudaStream_t stream = nullptr;
    bool is_borrowed = false, is_non_blocking = false;
};

struct Queues {
    std::mutex mutex;
    // By device and number.
    std::map<int, std::map<long, Queue>> by_device;
    std::atomic<bool> has_had_non_blocking = false;
    // The devices whose default stream may have work that those have not waited for.
    std::set<int> unjoined;
};

struct DefaultQueue {
    long number = first_default_queue;
};

namespace {

Queues &queues() { return one_per_process<Queues>(); }

long resolved(long number) {
    constexpr long initial_default = -3;
    return number == unnamed_queue ? default_queue() : number == initial_default ? first_default_queue : number;
}

std::vector<Queue> queues_of_device(const Site &site) {
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(queues().mutex);
    std::vector<Queue> found;
    for (const auto &[number, queue] : queues().by_device[device]) found.push_back(queue);
    return found;
}

void wait_for(cudaStream_t stream, cudaStream_t waiter, const Site &site) {
    if (!waiter) {
        await_timings(stream);
        return check(cudaStreamSynchronize(stream), site, "work in a queue");
    }
    if (stream == waiter) return;
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), site, "joining queues");
    check(cudaEventRecord(event, stream), site, "joining queues");
    check(cudaStreamWaitEvent(waiter, event, 0), site, "joining queues");
    check(cudaEventDestroy(event), site, "joining queues");
}

}  // namespace

long &default_queue() { return one_per_thread<DefaultQueue>().number; }

cudaStream_t queue(const Site &site, long number) {
    number = resolved(number);
    if (number == no_queue) return nullptr;
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(queues().mutex);
    const auto [entry, is_new] = queues().by_device[device].try_emplace(number);
    if (is_new) check(cudaStreamCreate(&entry->second.stream), site, "making a queue");
    if (entry->second.is_non_blocking && queues().unjoined.erase(device)) wait_for(nullptr, nullptr, site);
    return entry->second.stream;
}

bool is_non_blocking(cudaStream_t stream, const Site &site) {
    unsigned flags = 0;
    check(cudaStreamGetFlags(stream, &flags), site, "looking up the program's stream");
    return flags & cudaStreamNonBlocking;
}

void set_queue(long number, cudaStream_t stream) {
    const int device = use_device(no_site).number;
    const Queue given{stream, true, is_non_blocking(stream, no_site)};
    std::lock_guard<std::mutex> lock(queues().mutex);
    Queue &queue = queues().by_device[device].try_emplace(resolved(number), given).first->second;
    // What the queue has got so far comes before the new stream's work.
    if (queue.stream != stream) check(cudaDeviceSynchronize(), no_site, "work in a queue");
    queue = given;
    if (!given.is_non_blocking) return;
    queues().has_had_non_blocking = true;
    queues().unjoined.insert(device);
}

void join_queues(const Site &site) {
    if (!queues().has_had_non_blocking) return;
    const int device = use_device(site).number;
    check(cudaDeviceSynchronize(), site, "work in a queue");
    std::lock_guard<std::mutex> lock(queues().mutex);
    queues().unjoined.insert(device);
}

void unbind_queues(cudaStream_t stream) {
    std::lock_guard<std::mutex> lock(queues().mutex);
    for (auto &[device, by_number] : queues().by_device)
        for (auto entry = by_number.begin(); entry != by_number.end();) {
            if (entry->second.stream == stream) wait_for(stream, nullptr, no_site);
            entry = entry->second.stream == stream ? by_number.erase(entry) : std::next(entry);
        }
}

void forget_queues(int device) {
    std::lock_guard<std::mutex> lock(queues().mutex);
    queues().by_device.erase(device);
}

void wait(const Site &site, std::initializer_list<long> numbers, cudaStream_t waiter) {
    if (has_cuda_ended()) return;
    const HeldDevice held(site);
    for (const long number : numbers) wait_for(queue(site, number), waiter, site);
    if (numbers.size() > 0) return;
    const std::vector<Queue> all = queues_of_device(site);
    if (!waiter && std::any_of(all.begin(), all.end(), [](const Queue &queue) { return queue.is_borrowed; }))
        return check(cudaDeviceSynchronize(), site, "work in a queue");
    for (const Queue &queue : all) wait_for(queue.stream, waiter, site);
}

bool is_idle(cudaStream_t stream) {
    const cudaError_t status = cudaStreamQuery(stream);
    if (status != cudaErrorNotReady) check(status, no_site, "work in a queue");
    return status == cudaSuccess;
}

bool are_queues_idle() {
    const std::vector<Queue> all = queues_of_device(no_site);
    return std::all_of(all.begin(), all.end(), [](const Queue &queue) { return is_idle(queue.stream); });
}

}  // namespace acc2cu
