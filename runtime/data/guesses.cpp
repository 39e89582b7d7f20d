// Moves arrays of unknown length. A guard that the analysis cannot solve may keep the region inside far fewer
// elements than its loops suggest, so the rest of that range may be unmapped, or belong to something else.
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "../internal.h"

namespace acc2cu {
namespace {

// How many of `pages` pages can be read, going on from the one that holds `start` in steps of `step` bytes.
long readable_pages(size_t start, long step, long pages) {
    constexpr long most_at_once = 1024;
    char bytes[most_at_once];
    iovec probes[most_at_once];
    for (long done = 0; done < pages; done += most_at_once) {
        const long count = min(pages - done, most_at_once);
        for (long at = 0; at < count; at++) probes[at] = {(void *)(start + (done + at) * step), 1};
        const iovec into = {bytes, (size_t)count};
        const long read = process_vm_readv(getpid(), &into, 1, probes, count, 0);
        if (read < 0 && errno != EFAULT) break;
        if (read < count) return done + max(read, 0L);
    }
    return pages;
}

// Drops the subscripts of the guessed dimension whose elements do not all lie within `allowed`.
void cut(Box &box, const Array &array, Extent allowed) {
    const Extent whole = hull(array, box);
    if (box.empty || allowed.holds(whole)) return;
    const long pitch = max(1L, array.dimensions[array.guessed_dimension].stride * (long)array.element_bytes);
    const auto rows = [&](size_t from, size_t to) { return to > from ? long((to - from + pitch - 1) / pitch) : 0; };
    Range &range = box.ranges[array.guessed_dimension];
    range = {range.first + rows(whole.begin, allowed.begin), range.last - rows(allowed.end, whole.end)};
    box.empty = range.last < range.first;
}

// Staged bytes, as they were before the kernels and as they are now.
struct Changes {
    Changes(const Staging &staging, Extent host, const Site &site, const char *name)
        : before(host.size()), after(host.size()) {
        check(cudaMemcpy(before.data(), staging.original + (host.begin - staging.host.begin), host.size(),
                         cudaMemcpyDeviceToHost),
              site, "copying from the device", name);
        const size_t buffer = (size_t)after.data();
        transfer(cudaMemcpyDeviceToHost, {buffer, buffer + after.size()}, host.begin + staging.shift - buffer, site,
                 name);
    }

    bool exist() const { return before != after; }
    void store(char *home) const {
        for (size_t at = 0; at < after.size(); at++)
            if (after[at] != before[at]) home[at] = after[at];
    }

    std::vector<char> before, after;
};

}  // namespace

bool is_readable(size_t address) { return readable_pages(address, 0, 1) == 1; }

Extent readable_around(size_t inside, Extent range) {
    const size_t page = sysconf(_SC_PAGESIZE), own = inside / page;
    const size_t above = readable_pages(inside, page, (range.end - 1) / page - own + 1);
    const size_t below = readable_pages(inside - page, -page, own - range.begin / page);
    return {max(range.begin, (own - below) * page), min(range.end, (own + above) * page)};
}

bool is_guess(const Array &array, const Box &box) {
    if (array.guessed_dimension < 0 || box.empty) return false;
    const Dimension &dimension = array.dimensions[array.guessed_dimension];
    const auto is_within = [range = box.ranges[array.guessed_dimension]](Range known) {
        return known.first <= range.first && range.last <= known.last;
    };
    return !is_within({dimension.lower, dimension.lower + dimension.extent - 1}) &&
           (array.certain.empty || !is_within(array.certain.ranges[array.guessed_dimension]));
}

void cut_to_readable(Array &array) {
    const Extent range = hull(array, array.touched);
    const size_t known = array.certain.empty ? array.host : hull(array, array.certain).begin;
    const Extent readable = readable_around(min(max(known, range.begin), range.end - 1), range);
    cut(array.touched, array, readable);
    cut(array.written, array, readable);
    cut(array.needed, array, readable);
}

void merge_changes(const Staging &staging, Extent host, size_t home_shift, const Site &site, const char *name) {
    const Changes changes(staging, host, site, name);
    if (!changes.exist()) return;
    std::vector<char> values(host.size());
    const Extent buffer = {(size_t)values.data(), (size_t)values.data() + values.size()};
    const size_t shift = host.begin + home_shift - buffer.begin;
    transfer(cudaMemcpyDeviceToHost, buffer, shift, site, name);
    changes.store(values.data());
    transfer(cudaMemcpyHostToDevice, buffer, shift, site, name);
}

void download_changes(const Staging &staging, const Array &array, Extent host, const Site &site) {
    // All that lies between two changed elements of a lone array without gaps is the array's own.
    const bool is_alone =
        staging.arrays.size() == 1 && bytes_in(array, array.written) == hull(array, array.written).size();
    constexpr size_t first_piece = 16 << 10, longest_piece = 4 << 20;
    for (const bool from_end : {true, false}) {
        for (size_t piece = first_piece; host.begin < host.end; piece = min(2 * piece, longest_piece)) {
            const size_t bytes = min(piece, host.size());
            const Extent part = from_end ? Extent{host.end - bytes, host.end} : Extent{host.begin, host.begin + bytes};
            host = from_end ? Extent{host.begin, part.begin} : Extent{part.end, host.end};
            const Changes changes(staging, part, site, array.name);
            const bool has_changed = changes.exist();
            if (has_changed) changes.store((char *)part.begin);
            verify::note_download(part);
            if (has_changed && is_alone) break;
        }
    }
    transfer(cudaMemcpyDeviceToHost, host, staging.shift, site, array.name);
}

}  // namespace acc2cu
