// Streams and events. Work runs as late as CUDA allows: when something must wait for it, and no other work with it.
#include <algorithm>
#include <chrono>
#include <memory>

#include "emulator.h"

namespace acc2cu::emulator {

// The moment when the first `count` operations of a stream have run.
struct Progress {
    Stream *stream;
    unsigned long count;
};

struct Operation {
    std::vector<Progress> awaited;
    std::function<void()> work;
};

}  // namespace acc2cu::emulator

// It is never freed, so that its address is not a later stream's.
struct CUstream_st {
    int device;
    unsigned flags;
    unsigned long long id;
    std::list<acc2cu::emulator::Operation> pending = {};
    unsigned long done = 0;
    bool is_destroyed = false;

    acc2cu::emulator::Progress end() { return {this, done + pending.size()}; }
};

struct CUevent_st {
    int device;
    unsigned flags;
    acc2cu::emulator::Progress progress = {nullptr, 0};
    std::shared_ptr<std::chrono::steady_clock::time_point> time = {};
};

namespace acc2cu::emulator {

struct Handles {
    // With the one that got work last at the end. One that is destroyed stays until its work has run.
    std::vector<Stream *> streams;
    std::set<Event *> events;
    unsigned long long streams_made = 0;
};

namespace {

Handles &handles() { return one_per_process<Handles>(); }

Stream *make_stream(unsigned flags) {
    auto &streams = handles().streams;
    const auto is_over = [](const Stream *stream) { return stream->is_destroyed && stream->pending.empty(); };
    streams.erase(std::remove_if(streams.begin(), streams.end(), is_over), streams.end());
    return streams.emplace_back(new Stream{host_thread().device, flags, ++handles().streams_made});
}

bool is_reached(Progress progress) { return !progress.stream || progress.stream->done >= progress.count; }

cudaError_t reach(Progress progress) {
    // An exit handler may come here from inside a kernel that has called `exit`.
    if (is_in_kernel()) return cudaErrorLaunchFailure;
    if (is_reached(progress)) return machine().fault.code;
    for (Stream &stream = *progress.stream; stream.done < progress.count; stream.pending.pop_front(), stream.done++) {
        for (const Progress awaited : stream.pending.front().awaited) reach(awaited);
        if (!machine().fault.code) stream.pending.front().work();
    }
    return machine().fault.code;
}

// The default stream of a device and its blocking streams each wait for the other's earlier work.
std::vector<Progress> implied_waits(const Stream &stream) {
    std::vector<Progress> awaited;
    const Stream *const usual = machine().contexts[stream.device].default_stream;
    for (Stream *other : handles().streams)
        if (other->device == stream.device && (other == usual) != (&stream == usual) && !other->pending.empty() &&
            !((other->flags | stream.flags) & cudaStreamNonBlocking))
            awaited.push_back(other->end());
    return awaited;
}

// What the host waits for when it waits for `stream`.
std::vector<Progress> all_work(Stream &stream) {
    const bool is_default = &stream == machine().contexts[stream.device].default_stream;
    std::vector<Progress> work = is_default ? implied_waits(stream) : std::vector<Progress>();
    work.push_back(stream.end());
    return work;
}

cudaError_t reach_all(const std::vector<Progress> &work) {
    cudaError_t fault = cudaSuccess;
    for (auto latest = work.rbegin(); latest != work.rend(); ++latest) fault = reach(*latest);
    return fault;
}

// Work is not ready at the first question, and has ended by the next, so that a loop that polls ends.
cudaError_t poll(const std::vector<Progress> &work) {
    if (std::all_of(work.begin(), work.end(), is_reached)) return cudaSuccess;
    reach_all(work);
    return cudaErrorNotReady;
}

template <class Work> cudaError_t with_stream(cudaStream_t handle, Work work) {
    return on_card([&] {
        Stream *const stream = stream_behind(handle);
        return stream ? work(*stream) : cudaErrorInvalidResourceHandle;
    });
}

template <class Work> cudaError_t with_event(Event *event, Work work) {
    return on_card([&] { return handles().events.count(event) ? work() : cudaErrorInvalidResourceHandle; });
}

}  // namespace

Stream *stream_behind(cudaStream_t handle) {
    if (!handle || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
        Context &context = current_context();
        Stream *&usual = handle == cudaStreamPerThread ? context.own_streams[&host_thread()] : context.default_stream;
        return usual ? usual : usual = make_stream(0);
    }
    const auto &streams = handles().streams;
    return std::count(streams.begin(), streams.end(), handle) && !handle->is_destroyed ? handle : nullptr;
}

int device_of(const Stream &stream) { return stream.device; }

void defer(Stream &stream, std::function<void()> work) {
    constexpr size_t longest_queue = 1024;
    if (stream.pending.size() == longest_queue) finish_own_work(stream);
    stream.pending.push_back({implied_waits(stream), std::move(work)});
    const auto place = std::find(handles().streams.begin(), handles().streams.end(), &stream);
    std::rotate(place, place + 1, handles().streams.end());
}

cudaError_t finish(Stream &stream) { return reach_all(all_work(stream)); }

void finish_own_work(Stream &stream) { reach(stream.end()); }

cudaError_t finish_device(int device) {
    std::vector<Progress> work;
    for (Stream *stream : handles().streams)
        if (stream->device == device) work.push_back(stream->end());
    return reach_all(work);
}

void destroy_streams_and_events(int device) {
    for (Stream *stream : handles().streams) stream->is_destroyed |= stream->device == device;
    auto &events = handles().events;
    for (auto event = events.begin(); event != events.end();)
        event = (*event)->device == device ? events.erase(event) : std::next(event);
}

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return on_card([&] { return *stream = make_stream(flags), cudaSuccess; });
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    return with_stream(handle, [&](Stream &stream) {
        return handle == &stream ? stream.is_destroyed = true, cudaSuccess : cudaErrorInvalidResourceHandle;
    });
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned *flags) {
    return with_stream(handle, [&](Stream &stream) { return *flags = stream.flags, cudaSuccess; });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long *id) {
    return with_stream(handle, [&](Stream &stream) { return *id = stream.id, cudaSuccess; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) { return with_stream(handle, finish); }

cudaError_t cudaStreamQuery(cudaStream_t handle) {
    return with_stream(handle, [](Stream &stream) { return poll(all_work(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned) {
    return with_stream(handle, [&](Stream &stream) {
        return with_event(event, [&] { return defer(stream, [at = event->progress] { reach(at); }), cudaSuccess; });
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return on_card(
        [&] { return handles().events.insert(*event = new Event{host_thread().device, flags}), cudaSuccess; });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return with_event(event, [&] {
        handles().events.erase(event);
        delete event;
        return cudaSuccess;
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
    return with_stream(handle, [&](Stream &stream) {
        if (!handles().events.count(event) || event->device != stream.device) return cudaErrorInvalidResourceHandle;
        using Clock = std::chrono::steady_clock;
        event->time = std::make_shared<Clock::time_point>(Clock::now());
        if (!stream.pending.empty() || !implied_waits(stream).empty())
            defer(stream, [time = event->time] { *time = Clock::now(); });
        event->progress = stream.end();
        return cudaSuccess;
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return with_event(event, [&] { return reach(event->progress); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return with_event(event, [&] { return poll({event->progress}); });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return on_card([&] {
        for (Event *event : {start, end})
            if (!handles().events.count(event) || !event->time || event->flags & cudaEventDisableTiming)
                return cudaErrorInvalidResourceHandle;
        if (const cudaError_t error = poll({end->progress, start->progress})) return error;
        *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
        return cudaSuccess;
    });
}
}

}  // namespace acc2cu::emulator
