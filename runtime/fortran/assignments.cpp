// CUDA Fortran's assignment: between sections of any shape, each on the host or on the device.
#include <algorithm>
#include <cstring>
#include <string>

#include "../internal.h"

namespace acc2cu {

namespace {

struct Section {
    char *address;
    long strides[max_rank];
    bool on_host;
};

struct Assignment {
    const Site &site;
    long element_bytes;
    int rank;
    long extents[max_rank];

    long bytes() const {
        long total = element_bytes;
        for (int d = 0; d < rank; d++) total *= extents[d];
        return total;
    }

    Section packed(char *address) const {
        Section section{address, {}, true};
        for (int d = 0; d < rank; d++) section.strides[d] = d ? section.strides[d - 1] * extents[d - 1] : element_bytes;
        return section;
    }

    Extent hull(const Section &section) const {
        Extent hull{(size_t)section.address, (size_t)section.address + element_bytes};
        for (int d = 0; d < rank; d++)
            (section.strides[d] < 0 ? hull.begin : hull.end) += section.strides[d] * (extents[d] - 1);
        return hull;
    }

    bool rises(const Section &section) const {
        return std::all_of(section.strides, section.strides + rank, [](long stride) { return stride > 0; });
    }

    // Runs are as long as both sides allow, and the next dimension makes the rows of one copy.
    void copy(Section to, Section from) const {
        long run = element_bytes;
        int d = 0;
        for (; d < rank && (extents[d] == 1 || (to.strides[d] == run && from.strides[d] == run)); d++)
            run *= extents[d];
        const bool has_rows = d < rank && !(to.on_host && from.on_host) && min(to.strides[d], from.strides[d]) >= run &&
                              max(to.strides[d], from.strides[d]) < 1L << 31;
        copy_runs(to, from, rank - 1, d + has_rows, run, has_rows ? d : -1);
    }

    void copy_runs(Section to, Section from, int outer, int innermost, long run, int rows) const {
        if (outer >= innermost) {
            for (long at = 0; at < extents[outer];
                 at++, to.address += to.strides[outer], from.address += from.strides[outer])
                copy_runs(to, from, outer - 1, innermost, run, rows);
        } else if (to.on_host && from.on_host) {
            memcpy(to.address, from.address, run);
        } else {
            check(rows < 0 ? cudaMemcpyAsync(to.address, from.address, run, cudaMemcpyDefault, default_stream())
                           : cudaMemcpy2DAsync(to.address, to.strides[rows], from.address, from.strides[rows], run,
                                               extents[rows], cudaMemcpyDefault, default_stream()),
                  site, "an assignment of device data");
        }
    }

    // CUDA copies only forwards, so both sides turn round where the device's runs backwards.
    void copy_forwards(Section to, Section from) const {
        for (int d = 0; d < rank; d++) {
            if ((to.on_host ? from : to).strides[d] >= 0) continue;
            for (Section *section : {&to, &from}) {
                section->address += section->strides[d] * (extents[d] - 1);
                section->strides[d] *= -1;
            }
        }
        if (rises(to) && rises(from)) return copy(to, from);
        std::vector<char> buffer(bytes());
        copy(packed(buffer.data()), from);
        if (to.on_host) wait();
        copy(to, packed(buffer.data()));
        wait();
    }

    // One element goes over, and then what is filled doubles.
    void fill(char *to, const char *value) const {
        const long total = bytes();
        if (std::count(value, value + element_bytes, *value) == element_bytes)
            return check(cudaMemsetAsync(to, *value, total, default_stream()), site, "filling device data");
        check(cudaMemcpyAsync(to, value, element_bytes, cudaMemcpyDefault, default_stream()), site,
              "filling device data");
        for (long done = element_bytes; done < total; done *= 2)
            check(cudaMemcpyAsync(to + done, to, min(done, total - done), cudaMemcpyDefault, default_stream()), site,
                  "filling device data");
    }

    void wait() const {
        check(cudaStreamSynchronize(default_stream()), site, "an assignment of device data, or a kernel before it,");
    }
};

Section section_of(const Descriptor &data, const Site &site) {
    const Space space = space_of(data.address);
    Section section{(char *)instance_of(data.address), {}, space == Space::host || space == Space::pinned};
    for (int d = 0; d < data.rank; d++) section.strides[d] = data.dimensions[d].stride_bytes;
    if (const cudaStream_t own = stream_of(data.address))
        check(cudaStreamSynchronize(own), site, "waiting for an array's stream");
    return section;
}

void assign(const Descriptor &target, const Descriptor &source, const Site &site) {
    Assignment assignment{site, (long)target.element_bytes, target.rank, {}};
    for (int d = 0; d < target.rank; d++) {
        assignment.extents[d] = target.extent(d);
        if (source.rank && source.extent(d) != target.extent(d))
            fail(site, "the two sides of this assignment have %ld and %ld elements along dimension %d",
                 target.extent(d), source.extent(d), d + 1);
    }
    if (!target.address || !source.address) fail(site, "an array in this assignment is not allocated");
    if (assignment.bytes() == 0) return;
    use_device(site);
    const Section to = section_of(target, site);
    Section from = section_of(source, site);

    const Extent written = assignment.hull(to), read = assignment.hull(from);
    const bool is_fill = source.rank < target.rank;
    const bool is_awkward = is_fill || !assignment.rises(from) || !assignment.rises(to) ||
                            (written.begin < read.end && read.begin < written.end);
    std::vector<char> staged;
    if (!from.on_host && ((!to.on_host && is_awkward) || is_fill)) {
        Assignment first = assignment;
        first.rank = (unsigned char)source.rank;
        staged.resize(first.bytes());
        first.copy_forwards(first.packed(staged.data()), from);
        first.wait();
        from = first.packed(staged.data());
    }
    if (to.on_host && from.on_host) assignment.wait();
    if (is_fill && !to.on_host && assignment.rises(to) && (long)written.size() == assignment.bytes())
        assignment.fill(to.address, from.address);
    else
        assignment.copy_forwards(to, from);
    assignment.wait();
}

// The bytes of a packed copy, if it is device data with gaps; else 0.
size_t device_bytes_to_pack(const NativeArray &section) {
    const size_t bytes = section.bytes_to_pack();
    return bytes && space_of(section.address) != Space::host ? bytes : 0;
}

}  // namespace

void assign_section(const Descriptor &target, const Descriptor &source) { assign(target, source, no_site); }

}  // namespace acc2cu

// gfortran copies a section with gaps for a dummy that needs none. These stand in, by --wrap, and copy on the device.
extern "C" void *__wrap__gfortran_internal_pack(const acc2cu::NativeArray *section) {
    const size_t bytes = acc2cu::device_bytes_to_pack(*section);
    if (!bytes) return acc2cu::_gfortran_internal_pack(section);
    void *packed = acc2cu::allocate_in(acc2cu::space_of(section->address), bytes);
    if (!packed) acc2cu::fail(acc2cu::no_site, "there is no room for a copy of %zu bytes of a device section", bytes);
    acc2cu::assign(section->described(packed), section->described(), acc2cu::no_site);
    return packed;
}

extern "C" void __wrap__gfortran_internal_unpack(const acc2cu::NativeArray *section, void *packed) {
    if (!acc2cu::device_bytes_to_pack(*section)) return acc2cu::_gfortran_internal_unpack(section, packed);
    acc2cu::check(cudaDeviceSynchronize(), acc2cu::no_site, "a kernel");
    acc2cu::assign(section->described(), section->described(packed), acc2cu::no_site);
}

extern "C" void acc2cu_assign(const acc2cu::Descriptor &target, const acc2cu::Descriptor &source,
                              const acc2cu::Descriptor &file, int line) {
    const std::string path((const char *)file.address, file.element_bytes);
    acc2cu::assign(target, source, {path.c_str(), "an assignment", line});
}
