// Copies between the host and the device.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "../internal.h"
#include "attachments.h"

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

// One copy that the user can see: it is announced when it starts, and counted when it ends.
class Transfer {
public:
    Transfer(cudaMemcpyKind direction, size_t bytes, cudaStream_t stream, const Site &site, const char *name)
        : direction(direction), bytes(bytes), stream(stream), site(site), name(name) {
        const int device = use_device(site).number;
        if (!stream) join_queues(site);
        if (!notifying(transfers)) return;
        fprintf(stderr, "%s CUDA data  file=%s function=%s line=%d device=%d variable=%s bytes=%zu\n",
                is_upload() ? "upload" : "download", site.file ? site.file : "", site.file ? site.procedure : "",
                site.line, device, name, bytes);
    }

    ~Transfer() {
        note_transfer(site, is_upload(), bytes,
                      std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    }

    // Each side keeps its own values of the attached pointers among them.
    void copy_runs(size_t host, size_t shift, size_t width, Repeat rows) const {
        const size_t device = host + shift, span = (rows.count - 1) * rows.pitch + width;
        std::vector<KeptPointer> kept;
        for (const Attachment &pointer : attachments_within({device, device + span})) {
            const size_t offset = pointer.slot.device - device;
            if (width >= rows.pitch || offset % rows.pitch + sizeof(size_t) <= width)
                kept.push_back({offset, is_upload() ? pointer.device_value : pointer.value_for_host()});
        }
        // An upload then starts from a copy, since the host's memory may be constant or in use.
        std::vector<char> patched(is_upload() && !kept.empty() ? span : 0);
        char *const host_side = patched.empty() ? (char *)host : patched.data();
        const auto patch = [&] {
            for (const KeptPointer pointer : kept) memcpy(host_side + pointer.offset, &pointer.value, sizeof(size_t));
        };
        for (size_t row = 0; row < rows.count && !patched.empty(); row++)
            memcpy(host_side + row * rows.pitch, (const char *)host + row * rows.pitch, width);
        if (is_upload()) patch();
        move(host_side, (char *)device, width, rows);
        if (!is_upload()) patch();
        tell_verifier(host, shift, width, rows);
    }

    void copy_verbatim(Extent host, size_t shift) const {
        if (is_upload()) forget_attachments(host.shifted(shift));
        move((char *)host.begin, (char *)(host.begin + shift), host.size(), {1, 0});
        tell_verifier(host.begin, shift, host.size(), {1, 0});
    }

private:
    using Clock = std::chrono::steady_clock;

    struct KeptPointer {
        size_t offset, value;
    };

    bool is_upload() const { return direction == cudaMemcpyHostToDevice; }

    void move(char *host, char *device, size_t width, Repeat rows) const {
        char *const to = is_upload() ? device : host, *const from = is_upload() ? host : device;
        const char *doing = is_upload() ? "copying to the device" : "copying from the device";
        if (rows.count > 1 && width <= rows.pitch && rows.pitch <= widest_pitch) {
            check(cudaMemcpy2DAsync(to, rows.pitch, from, rows.pitch, width, rows.count, direction, stream), site,
                  doing, name);
            check(cudaStreamSynchronize(stream), site, doing, name);
        } else {
            for (size_t row = 0; row < rows.count; row++)
                check(copy_bytes(to + row * rows.pitch, from + row * rows.pitch, width, direction, stream, site), site,
                      doing, name);
        }
    }

    void tell_verifier(size_t host, size_t shift, size_t width, Repeat rows) const {
        for (size_t row = 0; row < rows.count; row++) {
            const Extent run = {host + row * rows.pitch, host + row * rows.pitch + width};
            is_upload() ? verify::correct_upload(run, shift, site) : verify::note_download(run);
        }
    }

    const cudaMemcpyKind direction;
    const size_t bytes;
    const cudaStream_t stream;
    const Site &site;
    const char *const name;
    const Clock::time_point start = Clock::now();
};

}  // namespace

void transfer(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
              cudaStream_t stream) {
    if (host.begin < host.end)
        Transfer(direction, host.size(), stream, site, name).copy_runs(host.begin, shift, host.size(), {1, 0});
}

void transfer_verbatim(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
                       cudaStream_t stream) {
    if (host.begin < host.end) Transfer(direction, host.size(), stream, site, name).copy_verbatim(host, shift);
}

void initialise(const Array &array, Extent host, size_t shift, const Site &site) {
    if (array.is_zeroed) {
        join_queues(site);
        check(cudaMemsetAsync((void *)(host.begin + shift), 0, host.size(), nullptr), site, "clearing", array.name);
    } else if (array.motion == copy || array.motion == copyin) {
        transfer(cudaMemcpyHostToDevice, host, shift, site, array.name);
    }
}

void transfer(cudaMemcpyKind direction, const Array &array, const Box &box, size_t shift, const Site &site,
              cudaStream_t stream) {
    if (!box.empty) transfer(direction, Runs(array, box), shift, site, array.name, stream);
}

void transfer(cudaMemcpyKind direction, const Runs &runs, size_t shift, const Site &site, const char *name,
              cudaStream_t stream) {
    const Transfer whole(direction, runs.width * runs.count(), stream, site, name);
    Runs planes = runs;
    const Repeat rows = runs.repeats.empty() ? Repeat{1, 0} : runs.repeats.front();
    if (!runs.repeats.empty()) planes.repeats.erase(planes.repeats.begin());
    planes.each([&](Extent first_row) { whole.copy_runs(first_row.begin, shift, runs.width, rows); });
}

void transfer(cudaMemcpyKind direction, const std::vector<Extent> &parts, size_t shift, const Site &site,
              const char *name) {
    if (parts.empty()) return;
    size_t bytes = 0;
    for (const Extent part : parts) bytes += part.size();
    const Transfer whole(direction, bytes, nullptr, site, name);
    // Like parts at like distances are the rows of one copy.
    for (size_t first = 0, next = 1; first < parts.size(); first = next++) {
        const size_t width = parts[first].size(),
                     pitch = next < parts.size() ? parts[next].begin - parts[first].begin : 0;
        while (next < parts.size() && parts[next].size() == width && parts[next].begin - parts[next - 1].begin == pitch)
            next++;
        whole.copy_runs(parts[first].begin, shift, width, {next - first, pitch});
    }
}

}  // namespace acc2cu
