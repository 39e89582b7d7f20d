// Loops that a thread runs in order, on elements that its warp brings through shared memory a chunk at a time.
//
// A line is what one subscripted name touches as the loop runs. The threads of a warp work together only if all of
// them arrive together with as many trips, and otherwise each by itself. So such a loop may stand under any condition.
#pragma once

#include "async_copies.h"
#include "prefetches.h"
#include "user_kernels.h"

namespace acc2cu {

// What a loop does with a line. `guarded`: near the loop's ends, a condition keeps it from the neighbours.
enum LineUse { loaded = 1, stored = 2, guarded = 4 };

// `locate(i)` is the element of iteration `i`. An iteration may also read those of the `behind` iterations before it,
// and of the `ahead` after it.
template <int use_, int behind_, int ahead_, class Locate> struct Line {
    using Element = Located<Locate, int>;
    using Value = std::remove_const_t<Element>;
    static constexpr int use = use_, behind = behind_, ahead = ahead_;

    Locate locate;
    // The element of the running iteration, wherever that lies for now, and the bytes to that of the next index.
    Element *current;
    long index, spacing;

    __device__ Element &operator[](long at) const {
        return *(Element *)((const char *)current + (at - index) * spacing);
    }

    template <class Index> __device__ long stride(Index at) const {
        return (const char *)&locate(at + 1) - (const char *)&locate(at);
    }

    __device__ void point_at(Element *element, long at, long to_next) {
        current = element, index = at, spacing = to_next;
    }
};

template <int use = loaded, int behind = 0, int ahead = 0, class Locate>
__device__ Line<use, behind, ahead, Locate> line(Locate locate) {
    return {locate, nullptr, 0, 0};
}

// Runs so many iterations on the elements in global memory, and moves `index` past them.
template <int step, class Index, class Body, class... Lines>
__device__ void walk_unstaged(Index &index, long trips, Body &body, Lines &...lines) {
#pragma unroll 1
    for (; trips > 0; trips--, index += step) {
        (lines.point_at(&lines.locate(index), index, lines.stride(index)), ...);
        body(index);
    }
}

// A thread's own part of shared memory for one line: where the line starts, and then a chunk with its neighbours.
template <class Line, int chunk, int buffer_bytes> class Window {
    using T = typename Line::Value;
    static constexpr int behind = Line::behind, ahead = Line::ahead;

    struct Slots {
        char *start;
        T at[behind + chunk + ahead];
    };

    Line &line;
    Slots *own;
    // In bytes, from one iteration to the next.
    long stride;

    // Loads or stores `count` elements of each line, from the one that is `offset` after iteration `done`'s. A whole
    // warp takes one thread's line after another, and so its accesses coalesce.
    template <LineUse direction> __device__ void transfer(bool is_together, long done, int count, int offset) const {
        const auto element = [&](const Slots *of, int at) { return (T *)(of->start + (done + offset + at) * stride); };
        const int lane = thread_in_block() % warp_size, at = lane % chunk;
        if (!is_together) {
#pragma unroll 4
            for (int next = 0; next < count; next++) {
                T *const slot = &own->at[behind + offset + next];
                direction == loaded ? start_copy(slot, element(own, next)) : void(*element(own, next) = *slot);
            }
        } else if (at < count) {
            // A batch reads shared memory before its first copy, since nvcc cannot move those reads past one.
            constexpr int batch = 8, lines_at_once = warp_size / chunk;
#pragma unroll
            for (int first = 0; first < warp_size; first += batch * lines_at_once) {
                T *slots[batch], *elements[batch], values[batch];
#pragma unroll
                for (int next = 0; next < batch; next++) {
                    const int thread = first + next * lines_at_once + lane / chunk;
                    Slots *const its = (Slots *)((char *)own + (thread - lane) * buffer_bytes);
                    slots[next] = &its->at[behind + offset + at], elements[next] = element(its, at);
                    if (direction == stored) values[next] = *slots[next];
                }
#pragma unroll
                for (int next = 0; next < batch; next++)
                    direction == loaded ? start_copy(slots[next], elements[next])
                                        : void(*elements[next] = values[next]);
            }
        }
    }

public:
    static constexpr int bytes = sizeof(Slots);

    // Takes its room from `unused`.
    template <class Index>
    __device__ Window(Line &line, Index first, int step, char *&unused)
        : line(line), own((Slots *)unused), stride(line.stride(first) * step) {
        unused += bytes;
        char *const start = own->start = (char *)&line.locate(first);
#pragma unroll
        for (int at = -behind; at < ahead; at++) own->at[behind + at] = *(T *)(start + at * stride);
    }

    // The length of a first chunk after which the others are aligned, at least in the line of the warp's first thread.
    __device__ int aligning_count() const {
        const Slots *const first = (Slots *)((char *)own - thread_in_block() % warp_size * buffer_bytes);
        const int past = (size_t)first->start / sizeof(T) % chunk;
        return stride > 0 ? chunk - past : past + 1;
    }

    __device__ void load(bool is_together, long done, int count) const {
        if constexpr (Line::use & loaded) transfer<loaded>(is_together, done, count, ahead);
    }

    __device__ void store(bool is_together, long done, int count) const {
        if constexpr (Line::use & stored) transfer<stored>(is_together, done, count, 0);
    }

    __device__ void point_at(int at, long index, int step) const {
        line.point_at(&own->at[behind + at], index, step * (long)sizeof(T));
    }

    // Keeps the neighbours that the next chunk shares with this one.
    __device__ void slide(int count) const {
#pragma unroll
        for (int at = 0; at < behind + ahead; at++) own->at[at] = own->at[count + at];
    }
};

// For threads that each have lines of their own, and `buffer_bytes` to stage them in. That is an odd multiple of 8, so
// that the buffers start in different banks.
template <int threads, int buffer_bytes> class OwnLines {
    __device__ static char *own_buffer() {
        __shared__ long all[threads][buffer_bytes / sizeof(long)];
        return (char *)all[thread_in_block()];
    }

    template <int chunk, class... Lines>
    static constexpr bool fits = (Window<Lines, chunk, buffer_bytes>::bytes + ...) <= buffer_bytes;

    __device__ static bool is_same_in_warp(long trips) {
        return __all_sync(all_lanes, trips == shuffle(all_lanes, trips, 0));
    }

    template <int step, int chunk, class Index, class Body, class First, class... Windows>
    __device__ static void in_chunks(Index &index, long trips, Body &body, const First &first, const Windows &...rest) {
        const auto each = [&](auto visit) { visit(first), (visit(rest), ...); };
        const bool is_together = __activemask() == all_lanes && is_same_in_warp(trips);
        const auto meet = [&] {
            if (is_together) __syncwarp();
        };
        const auto take = [&](int at) {
            each([&](auto &window) { window.point_at(at, index, step); });
            body(index);
            index += step;
        };
        meet();
        int count = is_together && trips > 2 * chunk ? first.aligning_count() : chunk;
        for (long done = 0; done < trips; done += count, count = chunk) {
            count = min<long>(count, trips - done);
            each([&](auto &window) { window.load(is_together, done, count); });
            end_batch(), await_batches(), meet();
            if (count == chunk) {
#pragma unroll 16
                for (int at = 0; at < chunk; at++) take(at);
            } else {
#pragma unroll 4
                for (int at = 0; at < count; at++) take(at);
            }
            meet();
            each([&](auto &window) { window.store(is_together, done, count); });
            meet();
            each([&](auto &window) { window.slide(count); });
            meet();
        }
    }

public:
    // Calls `body(i)` for `trips` values from `index` on, a `step` of 1 or -1 apart. Returns the value after them.
    template <int step, class Index, class Body, class... Lines>
    __device__ static Index walk(Index index, long trips, Body body, Lines &...lines) {
        constexpr int chunk = fits<32, Lines...> ? 32 : fits<16, Lines...> ? 16 : 8;
        static_assert(fits<chunk, Lines...>, "these lines need a larger buffer");
        int head = 0, tail = 0;
        ((head = max(head, Lines::use & guarded ? Lines::behind : 0)), ...);
        ((tail = max(tail, Lines::use & guarded ? Lines::ahead : 0)), ...);
        // The lines of a warp are so short that the cache holds them, and most lanes would have nothing to move.
        const bool is_short = trips < head + tail + chunk / 4;
        const long before = is_short ? trips : head, middle = is_short ? 0 : trips - head - tail;

        walk_unstaged<step>(index, before, body, lines...);
        if (middle > 0) {
            char *unused = own_buffer();
            in_chunks<step, chunk>(index, middle, body,
                                   Window<Lines, chunk, buffer_bytes>(lines, index, step, unused)...);
        }
        if (tail > 0) walk_unstaged<step>(index, trips - before - middle, body, lines...);
        return index;
    }
};

// For threads that all read the same lines. Each lane fetches one element of the next chunk while this one is used.
template <int threads> class CommonLines {
    template <class Line> struct Window {
        Line &line;
        typename Line::Value fetched;

        __device__ static auto &slots() {
            alignas(16) __shared__ Bytes<typename Line::Value> all[threads / warp_size][warp_size];
            return all[thread_in_block() / warp_size];
        }
    };

    template <int step, class Index, class Body, class... Windows>
    __device__ static void in_chunks(Index &index, long chunks, Body &body, Windows... windows) {
        const int lane = thread_in_block() % warp_size;
        ((windows.fetched = windows.line.locate(index + lane * step)), ...);
        for (; chunks > 0; chunks--) {
            (windows.slots()[lane].store(windows.fetched), ...);
            __syncwarp();
            if (chunks > 1) ((windows.fetched = windows.line.locate(index + (warp_size + lane) * step)), ...);
#pragma unroll 8
            for (int at = 0; at < warp_size; at++, index += step) {
                (windows.line.point_at((decltype(windows.fetched) *)&windows.slots()[at], index, 0), ...);
                body(index);
            }
            __syncwarp();
        }
    }

public:
    // As that of `OwnLines`.
    template <int step, class Index, class Body, class... Lines>
    __device__ static Index walk(Index index, long trips, Body body, Lines &...lines) {
        const long chunks = __activemask() == all_lanes ? trips / warp_size : 0;
        if (chunks > 0) in_chunks<step>(index, chunks, body, Window<Lines>{lines, {}}...);
        walk_unstaged<step>(index, trips - chunks * warp_size, body, lines...);
        return index;
    }
};

}  // namespace acc2cu
