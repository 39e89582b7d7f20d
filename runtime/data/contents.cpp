// Follows what a device copy holds, so that a clause that moves too little still gives the serial answer.
//
// A copy that starts without values knows which bytes still have none. Under `copyout` those that a region may need
// are sent first, and under any clause the rest stay as the host has them. A copy of a section with gaps has room for
// the gaps too, and what regions write there goes back with the section.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {
namespace {

// Listing so many short runs takes longer than moving all that lies between them.
bool are_too_fine(const Runs &runs) { return runs.width < 256 && runs.count() > 65536; }
Runs coarse(const Runs &runs) { return are_too_fine(runs) ? Runs(runs.hull()) : runs; }

void require_values(DeviceCopy &copy, const Runs &runs, const Site &site, const char *name) {
    if (!copy.is_filled_on_demand) return;
    transfer(cudaMemcpyHostToDevice, copy.undefined.take(coarse(runs)), copy.shift, site, name);
}

// Until a region first writes a gap, the host has its values.
void open_gaps(DeviceCopy &copy, const Runs &written, const Site &site, const char *name) {
    const std::vector<Extent> parts = copy.unwritten_gaps.take(written);
    transfer(cudaMemcpyHostToDevice, parts, copy.shift, site, name);
    for (const Extent part : parts) {
        copy.undefined.remove(part);
        copy.written_gaps.push_back(part);
        copy.gaps_before.insert(copy.gaps_before.end(), (const char *)part.begin, (const char *)part.end);
    }
}

// The host may have changed those that the regions left alone.
void download_gaps(DeviceCopy &copy, const Site &site, const char *name) {
    if (copy.written_gaps.empty()) return;
    std::vector<char> after(copy.host.size());
    const size_t to_buffer = (size_t)after.data() - copy.host.begin;
    std::vector<Extent> in_buffer;
    in_buffer.reserve(copy.written_gaps.size());
    for (const Extent part : copy.written_gaps) in_buffer.push_back({part.begin + to_buffer, part.end + to_buffer});
    transfer(cudaMemcpyDeviceToHost, in_buffer, copy.shift - to_buffer, site, name);
    const char *before = copy.gaps_before.data();
    for (const Extent part : std::exchange(copy.written_gaps, {})) {
        for (size_t at = part.begin; at < part.end; at++, before++)
            if (after[at - copy.host.begin] != *before) *(char *)at = after[at - copy.host.begin];
        verify::note_download(part);
    }
}

}  // namespace

void note_clause(DeviceCopy &copy, const Array &array, bool is_first) {
    const Runs section(array, array.touched);
    if (is_first) copy.undefined = Remainder(copy.host);
    if (is_first && !section.repeats.empty()) copy.unwritten_gaps = Remainder(copy.host);
    copy.unwritten_gaps.remove(section);
    if (array.is_zeroed || array.motion == acc2cu::copy || array.motion == copyin)
        copy.undefined.remove(section.hull());
    copy.is_filled_on_demand |= array.motion == copyout || array.is_copied_out_later;
}

void prepare_for(DeviceCopy &copy, const std::vector<const Array *> &arrays, const Site &site) {
    std::vector<Runs> writes;
    for (const Array *array : arrays) {
        const bool is_overwritten = array->needed.empty && !array->written.empty;
        const bool may_pass_section = (array->is_checked || array->may_pass_section || !array->strays.empty) &&
                                      array->reach_end - array->reach_begin > array->end - array->begin;
        if ((array->is_unbounded || may_pass_section) && !is_overwritten) define_whole(copy, site, array->name);
        if (!array->written.empty) {
            writes.emplace_back(*array, array->written);
            open_gaps(copy, writes.back(), site, array->name);
        }
        if (!array->needed.empty) require_values(copy, Runs(*array, array->needed), site, array->name);
    }
    std::sort(writes.begin(), writes.end(), [](const Runs &a, const Runs &b) { return a.begin < b.begin; });
    for (auto next = writes.begin(); next != writes.end();) {
        Runs &joined = *next++;
        while (next != writes.end() && joined.join(*next)) ++next;
        if (are_too_fine(joined)) require_values(copy, joined, site, arrays.front()->name);
        copy.undefined.remove(coarse(joined));
    }
}

void define_whole(DeviceCopy &copy, const Site &site, const char *name) {
    require_values(copy, copy.host, site, name);
    copy.undefined = {};
}

void prepare_update(DeviceCopy &copy, const Runs &runs, cudaMemcpyKind direction, const Site &site, const char *name) {
    if (direction == cudaMemcpyDeviceToHost || are_too_fine(runs)) require_values(copy, runs, site, name);
    if (direction == cudaMemcpyHostToDevice) copy.undefined.remove(coarse(runs));
}

void copy_back(DeviceCopy &copy, const Runs &section, const Site &site, const char *name) {
    download_gaps(copy, site, name);
    // Another clause may name the same bytes.
    const std::vector<Extent> undefined = Remainder(copy.undefined).take(section);
    if (undefined.empty()) return transfer(cudaMemcpyDeviceToHost, section, copy.shift, site, name);
    Remainder defined(copy.host);
    for (const Extent part : undefined) defined.remove(part);
    transfer(cudaMemcpyDeviceToHost, defined.take(section), copy.shift, site, name);
}

}  // namespace acc2cu
