// gfortran passes a packed copy of a section with gaps to a dummy that has none. If the section is on the device,
// the packed copy must be there too, with the device's values.
//
// So the two functions of libgfortran that pack and unpack have stand-ins here, and `free` tells when a packed copy
// ends. Its device copy is made only when a directive looks for it, since most callees run on the host alone.
// Where gfortran would pack without those functions, the host file calls the module `acc2cu_directives`.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "../internal.h"
#include "sections.h"

namespace acc2cu {

// A section or a part of one, and its packed elements.
struct Slices {
    NativeArray section;
    Extent packed;

    long count() const { return section.extent(section.rank - 1); }
    // Those from `first` to before `end` along the last dimension.
    Slices part(long first, long end) const {
        Slices part = *this;
        auto &last = part.section.dimensions[section.rank - 1];
        part.section.address += first * last.stride * (ptrdiff_t)section.element_bytes;
        last.upper = last.lower + end - first - 1;
        const size_t slice_bytes = packed.size() / count();
        part.packed = {packed.begin + first * slice_bytes, packed.begin + end * slice_bytes};
        return part;
    }
};

struct Packing : Slices {
    // Where each element comes from, if a vector subscript has chosen them. There is no `section` then.
    std::vector<size_t> gathered = {};
    bool is_looked_up = false;
    Packing *earlier_of_thread = nullptr;
    // Where it has a device copy, and of which part.
    DataTable *table = nullptr;
    Slices present = {};
};

struct Packings {
    // Whoever holds it must not call CUDA.
    std::mutex mutex;
    std::vector<Packing *> all;
};

struct PackingCount {
    std::atomic<size_t> count = 0;
};

struct ThreadPackings {
    Packing *latest;
    bool has_heard_free;
};

Descriptor NativeArray::described(void *packed) const {
    Descriptor out{packed ? packed : address, element_bytes, 1, rank, 0, 0, {}};
    ptrdiff_t step = element_bytes;
    for (int d = 0; d < rank; d++) {
        out.dimensions[d] = {0, extent(d), packed ? step : dimensions[d].stride * (ptrdiff_t)element_bytes};
        step *= out.extent(d);
    }
    return out;
}

size_t NativeArray::bytes_to_pack() const {
    ptrdiff_t elements = 1;
    bool has_gaps = false;
    for (int d = 0; d < rank; elements *= max(extent(d++), 0L))
        has_gaps |= extent(d) > 1 && dimensions[d].stride != elements;
    return has_gaps && address ? elements * element_bytes : 0;
}

namespace {

constexpr char packed_name[] = "a packed section";

Packings &packings() { return one_per_process<Packings>(); }
std::atomic<size_t> &packing_count() { return static_one_per_process<PackingCount>().count; }

// `known_bytes` is the size of an element, or 0 for any size. Returns where the packed elements end.
template <bool is_packing, size_t known_bytes>
char *move_elements(const NativeArray &section, int dimension, char *element, char *packed) {
    const size_t bytes = known_bytes ? known_bytes : section.element_bytes;
    const ptrdiff_t count = section.extent(dimension), step = section.dimensions[dimension].stride * (ptrdiff_t)bytes;
    if (dimension > 0)
        for (ptrdiff_t at = 0; at < count; at++, element += step)
            packed = move_elements<is_packing, known_bytes>(section, dimension - 1, element, packed);
    else
        for (ptrdiff_t at = 0; at < count; at++, element += step, packed += bytes)
            memcpy(is_packing ? packed : element, is_packing ? element : packed, bytes);
    return packed;
}

template <bool is_packing> void move_elements(const NativeArray &section, char *packed) {
    const auto move = section.element_bytes == 4    ? move_elements<is_packing, 4>
                      : section.element_bytes == 8  ? move_elements<is_packing, 8>
                      : section.element_bytes == 16 ? move_elements<is_packing, 16>
                                                    : move_elements<is_packing, 0>;
    move(section, section.rank - 1, section.address, packed);
}

void note_packing(const Slices &slices, std::vector<size_t> gathered = {}) {
    Packing *&latest = one_per_thread<ThreadPackings>().latest;
    Packing *const packing = new Packing{slices, std::move(gathered), false, latest};
    latest = packing;
    std::lock_guard<std::mutex> lock(packings().mutex);
    packings().all.push_back(packing);
    packing_count()++;
}

// The link to it in this thread's list, which holds null if there is none.
Packing *&packing_at(const void *packed) {
    Packing **link = &one_per_thread<ThreadPackings>().latest;
    while (*link && (*link)->packed.begin != (size_t)packed) link = &(*link)->earlier_of_thread;
    return *link;
}

// All its elements are in the box `use`.
Array whole(const NativeArray &section, Box Array::*use) {
    Dimension shape[max_rank];
    Range all[max_rank];
    for (int d = 0; d < section.rank; d++) {
        shape[d] = {0, section.extent(d), section.dimensions[d].stride};
        all[d] = {0, section.extent(d) - 1};
    }
    Array array(packed_name, present, section.address, section.element_bytes, shape, section.rank);
    array.touched.add(all, section.rank);
    array.*use = array.touched;
    return array;
}

// Between the device copies of a section and of its packed form.
void move_on_device(const Slices &slices, const DeviceCopy &home, const DeviceCopy &packed, bool is_packing) {
    Descriptor apart = slices.section.described();
    apart.address = slices.section.address + home.shift;
    const Descriptor together = slices.section.described((void *)(slices.packed.begin + packed.shift));
    wait(no_site, {});
    assign_section(is_packing ? together : apart, is_packing ? apart : together);
}

// An allocator that is linked into the program comes first.
bool hears_free() {
    static const bool hears = [] {
        void (*volatile const chosen)(void *) = free;
        packing_count()++;
        chosen(nullptr);
        packing_count()--;
        return *(volatile bool *)&one_per_thread<ThreadPackings>().has_heard_free;
    }();
    return hears || __real_free;
}

Extent hull_of(const Slices &slices) {
    const Array section = whole(slices.section, &Array::needed);
    return hull(section, section.touched);
}

const DeviceCopy &insert_copy(DataTable &table, const Packing &packing) {
    DeviceCopy &packed =
        table.insert({packed_name, create, (char *)packing.packed.begin}, packing.present.packed, no_site);
    packed.is_lasting = true;
    return packed;
}

void pack_on_device(DataTable &table, Packing &packing) {
    const std::vector<DeviceCopy *> homes = table.overlapping(hull_of(packing));
    if (homes.empty() || !table.overlapping(packing.packed).empty()) return;
    DeviceCopy &home = *homes.front();
    bool is_split = homes.size() > 1;
    const auto is_outside = [&](long slice) {
        const Extent bytes = hull_of(packing.part(slice, slice + 1)), shared = bytes.within(home.host);
        is_split |= shared.begin < shared.end && !home.host.holds(bytes);
        return !home.host.holds(bytes);
    };
    long first = 0, end = packing.count();
    while (first < end && is_outside(first)) first++;
    while (first < end && is_outside(end - 1)) end--;
    if (is_split)
        fail(no_site,
             "a call passes a copy of a section of which only a part is on the device, so its regions would get "
             "some of the host's values; widen the clause that put it there");
    if (first == end) return;
    packing.table = &table;
    packing.present = packing.part(first, end);
    const Array section = whole(packing.present.section, &Array::needed);
    prepare_for(home, {&section}, no_site);
    move_on_device(packing.present, home, insert_copy(table, packing), true);
}

// The elements go by way of the host. Those that have no value on the device keep the host's.
void gather_on_device(DataTable &table, Packing &packing) {
    const size_t each = packing.packed.size() / packing.gathered.size();
    const auto [least, greatest] = std::minmax_element(packing.gathered.begin(), packing.gathered.end());
    const Extent all = {*least, *greatest + each};
    const std::vector<DeviceCopy *> homes = table.overlapping(all);
    if (homes.empty()) return;
    wait(no_site, {});
    std::vector<char> values((const char *)packing.packed.begin, (const char *)packing.packed.end);
    for (const DeviceCopy *home : homes) {
        const Extent shared = all.within(home->host);
        std::vector<char> there(shared.size());
        check(cudaMemcpy(there.data(), (void *)(shared.begin + home->shift), there.size(), cudaMemcpyDeviceToHost),
              no_site, "copying", packed_name);
        for (const Extent part : Remainder(home->undefined).take(shared))
            memcpy(&there[part.begin - shared.begin], (const char *)part.begin, part.size());
        for (size_t at = 0; at < packing.gathered.size(); at++)
            if (const size_t element = packing.gathered[at]; shared.holds({element, element + each}))
                memcpy(&values[at * each], &there[element - shared.begin], each);
    }
    packing.table = &table;
    packing.present.packed = packing.packed;
    const size_t device = packing.packed.begin + insert_copy(table, packing).shift, from = (size_t)values.data();
    transfer(cudaMemcpyHostToDevice, {from, from + values.size()}, device - from, no_site, packed_name);
}

void unpack_on_device(const Packing &packing) {
    std::lock_guard<std::mutex> lock(packing.table->mutex);
    DeviceCopy *const home = packing.table->holding(hull_of(packing.present));
    const DeviceCopy *const packed = packing.table->holding(packing.present.packed);
    if (!home || !packed) return;
    const Array section = whole(packing.present.section, &Array::written);
    prepare_for(*home, {&section}, no_site);
    move_on_device(packing.present, *home, *packed, false);
}

Packing *first_look_at(Extent host) {
    std::lock_guard<std::mutex> lock(packings().mutex);
    for (Packing *packing : packings().all)
        if (host.begin < packing->packed.end && packing->packed.begin < host.end &&
            !std::exchange(packing->is_looked_up, true))
            return packing;
    return nullptr;
}

}  // namespace

void place_packed_sections(DataTable &table, Extent host) {
    if (!packing_count()) return;
    while (Packing *const packing = first_look_at(host))
        (packing->gathered.empty() ? pack_on_device : gather_on_device)(table, *packing);
}

void end_packed_section(void *memory) {
    if (!packing_count()) return;
    if (!memory) one_per_thread<ThreadPackings>().has_heard_free = true;
    Packing *&link = packing_at(memory);
    if (!link) return;
    Packing *const packing = std::exchange(link, link->earlier_of_thread);
    {
        std::lock_guard<std::mutex> lock(packings().mutex);
        packings().all.erase(std::find(packings().all.begin(), packings().all.end(), packing));
        packing_count()--;
    }
    if (DataTable *const table = packing->table) {
        wait(no_site, {});
        verify::note_download(packing->packed);
        std::lock_guard<std::mutex> lock(table->mutex);
        if (DeviceCopy *copy = table->holding(packing->present.packed)) table->erase(*copy);
    }
    delete packing;
}

void note_copy(const SectionLayout &layout, size_t bytes, std::vector<size_t> gathered) {
    if (!may_have_device_copies()) return;
    const Extent packed = {(size_t)layout.packed, (size_t)layout.packed + bytes};
    const NativeArray section = gathered.empty() ? layout.section() : NativeArray{};
    note_packing({section, packed}, std::move(gathered));
}

char *room_for_copy(size_t bytes) {
    char *const packed = (char *)malloc(max<size_t>(bytes, 1));
    if (!packed) fail(no_site, "there is no room for a copy of %zu bytes of a section", bytes);
    end_watch_of_copy(packed, false);
    return packed;
}

// `is_ended` if the host file says when the copy ends.
static void *pack(const NativeArray &section, bool is_ended) {
    const size_t bytes = section.bytes_to_pack();
    if (!bytes) return section.address;
    char *const packed = room_for_copy(bytes);
    move_elements<true>(section, packed);
    if (!may_have_device_copies()) return packed;
    Slices slices = {{}, {(size_t)packed, (size_t)packed + bytes}};
    // gfortran's descriptor has only as many dimensions as the array.
    memcpy(&slices.section, &section, (const char *)&section.dimensions[section.rank] - (const char *)&section);
    if (is_ended || hears_free())
        note_packing(slices);
    else if (is_present({(size_t)section.address, (size_t)section.address + 1}))
        watch_copy(slices.packed);  // Its end would go unnoticed, so it cannot have a device copy.
    return packed;
}

static void unpack(const NativeArray &section, void *packed, const char *unchanged = nullptr) {
    if (packed == section.address) return;
    if (!unchanged || memcmp(packed, unchanged, unchanged - (char *)packed) != 0)
        move_elements<false>(section, (char *)packed);
    end_watch_of_copy(packed, true);
    const Packing *const packing = packing_at(packed);
    if (packing && packing->table) unpack_on_device(*packing);
}

}  // namespace acc2cu

extern "C" {

__attribute__((weak)) void *_gfortran_internal_pack(const acc2cu::NativeArray *section) {
    return acc2cu::pack(*section, false);
}

__attribute__((weak)) void _gfortran_internal_unpack(const acc2cu::NativeArray *section, void *packed) {
    acc2cu::unpack(*section, packed);
}

void acc2cu_pack_layout(acc2cu::SectionLayout *layout) {
    layout->packed = layout->element_bytes ? acc2cu::pack(layout->section(), true) : layout->addresses[0];
}

// For a vector subscript. The callee cannot change such an argument.
void acc2cu_gather_layout(acc2cu::SectionLayout *layout, char *const *addresses) {
    const size_t count = layout->count(), each = layout->element_bytes;
    char *const packed = acc2cu::room_for_copy(count * each);
    for (size_t at = 0; at < count; at++) memcpy(packed + at * each, addresses[at], each);
    layout->packed = packed;
    layout->addresses[0] = nullptr;
    layout->may_change = false;
    acc2cu::note_copy(*layout, count * each, {(const size_t *)addresses, (const size_t *)addresses + count});
}

void acc2cu_end_layout(acc2cu::SectionLayout *layout) {
    acc2cu::end_watch(std::exchange(layout->watch, nullptr));
    void *const packed = std::exchange(layout->packed, nullptr);
    if (!packed || packed == layout->addresses[0]) return;
    if (layout->may_change) acc2cu::unpack(layout->section(), packed, std::exchange(layout->unchanged, nullptr));
    acc2cu::end_packed_section(packed);
    free(packed);
}
}
