// OpenACC's queues. Each is a stream that the default stream waits for, and that waits for it.
#include "internal.h"

namespace acc2cu {
namespace {

struct Queues {
    std::mutex mutex;
    // By device and number.
    std::map<std::pair<int, long>, cudaStream_t> streams;
};

Queues &queues() {
    static Queues &all = *new Queues;
    return all;
}

std::vector<cudaStream_t> streams_of_device(const Site &site) {
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(queues().mutex);
    std::vector<cudaStream_t> streams;
    for (const auto &[key, stream] : queues().streams)
        if (key.first == device) streams.push_back(stream);
    return streams;
}

void wait_for(cudaStream_t stream, cudaStream_t waiter, const Site &site) {
    if (!waiter) return check(cudaStreamSynchronize(stream), site, "work in a queue");
    if (stream == waiter) return;
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), site, "joining queues");
    check(cudaEventRecord(event, stream), site, "joining queues");
    check(cudaStreamWaitEvent(waiter, event, 0), site, "joining queues");
    check(cudaEventDestroy(event), site, "joining queues");
}

}  // namespace

long &default_queue() {
    static thread_local long number = first_default_queue;
    return number;
}

cudaStream_t queue(const Site &site, long number) {
    if (number == unnamed_queue) number = default_queue();
    if (number == no_queue) return nullptr;
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(queues().mutex);
    const auto [entry, is_new] = queues().streams.try_emplace({device, number});
    if (is_new) check(cudaStreamCreate(&entry->second), site, "making a queue");
    return entry->second;
}

void set_queue(long number, cudaStream_t stream) {
    const int device = use_device(no_site).number;
    std::lock_guard<std::mutex> lock(queues().mutex);
    queues().streams[{device, number}] = stream;
}

void wait(const Site &site, std::initializer_list<long> numbers, cudaStream_t waiter) {
    for (const long number : numbers) wait_for(queue(site, number), waiter, site);
    if (numbers.size() > 0) return;
    for (const cudaStream_t stream : streams_of_device(site)) wait_for(stream, waiter, site);
}

bool are_queues_idle() {
    for (const cudaStream_t stream : streams_of_device(no_site))
        if (cudaStreamQuery(stream) == cudaErrorNotReady) return false;
    return true;
}

}  // namespace acc2cu
