// Copies between the host and the device.
#include <algorithm>
#include <cstdio>

#include "internal.h"

namespace acc2cu {

Extent hull(const Array &array, const Box &box) {
    if (box.empty) return {0, 0};
    long lowest = 0, highest = 0;
    for (int d = 0; d < array.rank; d++) {
        const long first = box.ranges[d].first * array.dimensions[d].stride;
        const long last = box.ranges[d].last * array.dimensions[d].stride;
        lowest += min(first, last);
        highest += max(first, last);
    }
    return {array.origin + lowest * array.element_bytes, array.origin + (highest + 1) * array.element_bytes};
}

namespace {

// `count` runs of bytes, each starting `pitch` after the one before.
struct Repeat {
    size_t count, pitch;
};

void copy_runs(cudaMemcpyKind direction, size_t host, size_t shift, size_t width, Repeat rows, const Site &site,
               const char *name) {
    const bool upload = direction == cudaMemcpyHostToDevice;
    char *to = (char *)(upload ? host + shift : host), *from = (char *)(upload ? host : host + shift);
    const char *doing = upload ? "copying to the device" : "copying from the device";
    constexpr size_t widest_pitch = 2147483647;
    if (rows.count > 1 && width <= rows.pitch && rows.pitch <= widest_pitch)
        return check(cudaMemcpy2D(to, rows.pitch, from, rows.pitch, width, rows.count, direction), site, doing, name);
    for (size_t row = 0; row < rows.count; row++)
        check(cudaMemcpy(to + row * rows.pitch, from + row * rows.pitch, width, direction), site, doing, name);
}

void announce_transfer(cudaMemcpyKind direction, size_t bytes, const Site &site, const char *name) {
    const int device = use_device(site).number;
    if (!notifying(transfers)) return;
    fprintf(stderr, "%s CUDA data  file=%s function=%s line=%d device=%d variable=%s bytes=%zu\n",
            direction == cudaMemcpyHostToDevice ? "upload" : "download", site.file, site.procedure, site.line, device, name,
            bytes);
}

}  // namespace

void transfer(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name) {
    if (host.end <= host.begin) return;
    announce_transfer(direction, host.size(), site, name);
    copy_runs(direction, host.begin, shift, host.size(), {1, 0}, site, name);
}

void transfer(cudaMemcpyKind direction, const Array &array, const Box &box, size_t shift, const Site &site) {
    if (box.empty) return;
    std::vector<Repeat> repeats;
    for (int d = 0; d < array.rank; d++) {
        const size_t count = box.ranges[d].last - box.ranges[d].first + 1;
        if (count > 1) repeats.push_back({count, abs(array.dimensions[d].stride) * array.element_bytes});
    }
    std::sort(repeats.begin(), repeats.end(), [](Repeat a, Repeat b) { return a.pitch < b.pitch; });

    size_t width = array.element_bytes, next = 0;
    for (; next < repeats.size() && repeats[next].pitch == width; next++) width *= repeats[next].count;
    const Repeat rows = next < repeats.size() ? repeats[next++] : Repeat{1, 0};
    size_t planes = 1;
    for (size_t r = next; r < repeats.size(); r++) planes *= repeats[r].count;

    announce_transfer(direction, width * rows.count * planes, site, array.name);
    const size_t begin = hull(array, box).begin;
    for (size_t plane = 0; plane < planes; plane++) {
        size_t start = begin;
        for (size_t r = next, rest = plane; r < repeats.size(); rest /= repeats[r++].count)
            start += rest % repeats[r].count * repeats[r].pitch;
        copy_runs(direction, start, shift, width, rows, site, array.name);
    }
}

}  // namespace acc2cu
