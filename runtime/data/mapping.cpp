// Gives each array of a compute region its device memory.
//
// What a region maps for itself stays out of the data table, so regions on different host threads
// never see each other's half-finished copies.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {

namespace {

// The device copies that must hear what the region does, with the arrays in each.
using Uses = std::map<DeviceCopy *, std::vector<const Array *>>;

void use_copy(Array &array, DeviceCopy &copy, Uses &uses, const Site &site) {
    if (!copy.is_settled()) uses[&copy].push_back(&array);
    array.device_shift = copy.shift;
    array.begin = array.is_unbounded ? copy.host.begin : max(array.begin, copy.host.begin);
    array.end = array.is_unbounded ? copy.host.end : min(array.end, copy.host.end);
    // Checks that do not use the margins borrow from the host.
    const bool uses_margins = copy.room && (array.may_pass_section || !array.is_checked);
    if (copy.room && !uses_margins) close_margins(data_table(), copy.room->host, site);
    const Extent reach = uses_margins ? copy.room->host : copy.host;
    array.reach_begin = reach.begin;
    array.reach_end = reach.end;
    array.is_whole_block = copy.is_whole_block && array.end - array.begin == copy.host.size();
}

// For memory that the device shares with the host, or has alone. Elements that it only may touch need not exist.
void reach_allocation(Array &array) {
    array.reach_end = ~size_t(0);
    const size_t known = array.certain.empty ? array.host : hull(array, array.certain).begin;
    const size_t end = is_guess(array, array.touched) ? end_of_allocation((const void *)known) : ~size_t(0);
    if (end == ~size_t(0) || end <= array.begin) return;
    array.end = min(array.end, end);
    const auto is_inside = [&](size_t address) { return end_of_allocation((const void *)address) == end; };
    for (size_t inside = known; array.begin < inside && !is_inside(array.begin);) {
        const size_t middle = array.begin + (inside - array.begin + 1) / 2;
        if (middle != inside && is_inside(middle))
            inside = middle;
        else
            array.begin = middle;
    }
}

bool holds_certain_part(const DeviceCopy &copy, const Array &array) {
    return array.certain.empty || copy.host.holds(hull(array, array.certain));
}

// For a guess: the copy of a section of this very array that the region may touch. Others may be its neighbours'.
DeviceCopy *own_copy(const Array &array) {
    const Extent host = hull(array, array.touched);
    for (DeviceCopy *copy : data_table().overlapping(host))
        if (copy->base == array.host || copy->host.holds({array.host, array.host + 1})) return copy;
    return nullptr;
}

void use_in_place(Array &array, const Site &site) {
    require_device_data(site, array.name,
                        (const void *)(array.certain.empty ? array.host : hull(array, array.certain).begin));
    reach_allocation(array);
    if (!array.is_unbounded) return;
    array.begin = array.host;
    array.end = end_of_allocation((const void *)array.host);
}

void require_copy(Array &array, Uses &uses, const Site &site) {
    DeviceCopy *const copy = copy_for(array);
    if (!copy && is_reachable(array)) return use_in_place(array, site);
    // A row that is not on the device is one that the program does not mean to use.
    if (!copy && (array.motion == no_create || (array.is_row && array.certain.empty && array.motion != present)))
        return;
    if (!copy) fail_absent(site, array);
    if (!holds_certain_part(*copy, array))
        fail(site, "the region uses more of '%s' than is on the device; widen the clause that put it there",
             array.name);
    use_copy(array, *copy, uses, site);
}

// Where the region's needs are a guess, the section that the user chose is the better one.
// A single element is no such choice: `a(n)` in a clause is a slip for `a(1:n)`.
bool suffices(const DeviceCopy &copy, Extent host, const std::vector<Array *> &group) {
    return copy.host.holds(host) || std::all_of(group.begin(), group.end(), [&](const Array *array) {
               const bool is_its_own =
                   !is_guess(*array, array->touched) || !array->certain.empty || own_copy(*array) == &copy;
               return is_its_own && !array->overrules_section && holds_certain_part(copy, *array) &&
                      copy.host.size() > array->element_bytes;
           });
}

bool may_write_past_end(const Array &array) {
    return (array.motion == copy || array.motion == copyout) && is_guess(array, array.written);
}

void fill(const Staging &staging, const Site &site) {
    const Array &first = staging.arrays.front();
    if (staging.arrays.size() > 1 || !staging.present_parts.empty()) {
        transfer(cudaMemcpyHostToDevice, staging.host, staging.shift, site, first.name);
        for (const DeviceCopy &part : staging.present_parts)
            copy_on_device(part.host, staging.shift, part.shift, site, first.name);
    } else if (first.is_zeroed) {
        initialise(first, staging.host, staging.shift, site);
    } else if (first.motion == copy || first.motion == copyin) {
        // One long copy beats many short ones, unless it is mostly gaps.
        if (2 * bytes_in(first, first.touched) >= staging.host.size())
            transfer(cudaMemcpyHostToDevice, staging.host, staging.shift, site, first.name);
        else
            transfer(cudaMemcpyHostToDevice, first, first.touched, staging.shift, site);
    }
    if (staging.original)
        copy_on_device(staging.host, (size_t)staging.original - staging.host.begin, staging.shift, site, first.name);
}

void map_group(const std::vector<Array *> &group, Extent host, std::vector<Staging> &stagings, Uses &uses,
               const Site &site) {
    const std::vector<DeviceCopy *> parts = data_table().overlapping(host);
    if (parts.size() == 1 && suffices(*parts.front(), host, group)) {
        for (Array *array : group) use_copy(*array, *parts.front(), uses, site);
        return;
    }
    if (parts.empty() && is_reachable(*group.front())) {
        for (Array *array : group) reach_allocation(*array);
        return;
    }
    const char *name = group.front()->name;
    if (!parts.empty()) close_margins(data_table(), host, site);
    const auto guesses = [](const Array *array) { return is_guess(*array, array->touched); };
    if (!parts.empty() && std::none_of(group.begin(), group.end(), guesses))
        warn(
            site,
            "only a part of '%s' is on the device, so the rest is copied each time; widen the clause that put it there",
            name);
    // The first element may be a structure's smallest member, and the others must be aligned as on the host.
    const size_t lead = group.size() > 1 ? host.begin % sizeof(double) : 0;
    void *const memory = allocate(Memory::device, lead + host.size(), site, name);
    Staging staging{host, (size_t)memory + lead - host.begin, memory, {}, {}};
    for (DeviceCopy *part : parts) {
        staging.present_parts.push_back({host.within(part->host), part->shift, 0});
        uses[part].insert(uses[part].end(), group.begin(), group.end());
    }
    for (Array *array : group) {
        array->device_shift = staging.shift;
        staging.arrays.push_back(*array);
    }
    if (std::any_of(staging.arrays.begin(), staging.arrays.end(), may_write_past_end))
        staging.original = (char *)allocate(Memory::device, host.size(), site, name);
    stagings.push_back(std::move(staging));
}

void download(const Staging &staging, const Array &array, Extent host, const Site &site) {
    if (may_write_past_end(array))
        download_changes(staging, array, host, site);
    else
        transfer(cudaMemcpyDeviceToHost, host, staging.shift, site, array.name);
}

// Keeps a guess from reaching into memory that does not exist, unless the array has a device copy to use.
void confine_guess(Array &array) {
    if (!is_guess(array, array.touched) || array.motion == present || array.motion == device_data) return;
    const DeviceCopy *copy = own_copy(array);
    if (copy && !array.overrules_section && holds_certain_part(*copy, array) && copy->host.size() > array.element_bytes)
        array.motion = present;
    else if (space_of((const void *)array.host) != Space::device &&
             space_of((const void *)array.host) != Space::managed)
        cut_to_readable(array);
}

// An array without bounds whose copy lacks elements that it surely uses gets them from the host. Checks see to the
// rest.
void bound_by_sure_accesses(Array &array) {
    if (!array.is_unbounded || !array.is_checked || (array.motion != copy && array.motion != copyin)) return;
    const DeviceCopy *const part = copy_for(array);
    if (!part || holds_certain_part(*part, array)) return;
    const Box present = elements_within(array, part->host);
    if (present.empty) return;
    for (Box *box : {&array.touched, &array.needed}) box->add(present.ranges, array.rank);
    if (array.motion == copy) array.written = array.touched;
    array.is_unbounded = false;
}

// A `present` array that asks for all of itself, and finds only a part, gets the rest from the host.
void complete_from_host(Array &array) {
    const Extent host = {array.begin, array.end};
    if (array.motion != present || !array.overrules_section || data_table().holding(host)) return;
    if (!data_table().overlapping(host).empty()) array.motion = array.written.empty ? copyin : copy;
}

void widen_copies(const std::vector<Array *> &arrays, bool follows_pointers, const Site &site) {
    Widening widening(data_table(), site);
    for (Array *array : arrays) widening.widen_for(*array);
    if (follows_pointers) widening.widen_all();
}

// Sends what was written to its homes: the device copies where there are some, else the host.
void scatter(const Staging &staging, const Array &array, const Site &site) {
    Extent rest = hull(array, array.written);
    for (const DeviceCopy &part : staging.present_parts) {
        const Extent shared = rest.within(part.host);
        if (shared.end <= shared.begin) continue;
        download(staging, array, {rest.begin, shared.begin}, site);
        if (may_write_past_end(array))
            merge_changes(staging, shared, part.shift, site, array.name);
        else
            copy_on_device(shared, part.shift, staging.shift, site, array.name);
        rest.begin = shared.end;
    }
    download(staging, array, rest, site);
}

}  // namespace

DeviceCopy *copy_for(const Array &array) {
    DataTable &table = data_table();
    DeviceCopy *copy = nullptr;
    if (!array.certain.empty) copy = table.holding(hull(array, array.certain));
    if (!copy && array.is_unbounded) copy = table.behind(array.host);
    if (!copy && is_guess(array, array.touched)) copy = own_copy(array);
    if (copy || array.touched.empty) return copy;
    const std::vector<DeviceCopy *> parts = table.overlapping(hull(array, array.touched));
    return parts.empty() ? nullptr : parts.front();
}

DeviceCopy *section_of(const Array &array) {
    DeviceCopy *const copy = copy_for(array);
    if (!copy || !holds_certain_part(*copy, array)) return nullptr;
    if (array.is_unbounded || array.motion == present) return copy;
    if (copy->host.size() <= array.element_bytes) return nullptr;
    if (is_guess(array, array.touched)) return own_copy(array) == copy ? copy : nullptr;
    return data_table().within(hull(array, array.touched)).size() == 1 ? copy : nullptr;
}

void copy_on_device(Extent host, size_t to_shift, size_t from_shift, const Site &site, const char *name) {
    check(cudaMemcpy((void *)(host.begin + to_shift), (void *)(host.begin + from_shift), host.size(),
                     cudaMemcpyDeviceToDevice),
          site, "copying on the device", name);
}

bool is_reachable(const Array &array) {
    const Space space = space_of((const void *)(array.touched.empty ? array.host : hull(array, array.touched).begin));
    return space == Space::device || space == Space::managed;
}

void fail_absent(const Site &site, const Array &array) {
    if (array.is_unbounded && array.motion != present)
        fail(
            site,
            "'%s' is not on the device, and its size is unknown; name a section of it in a clause, as in copy(%s[0:n])",
            array.name, array.name);
    fail(site, "'%s' is not present on the device; put it there with a data directive first", array.name);
}

std::vector<Staging> map_arrays(const std::vector<Array *> &arrays, bool follows_pointers, const Site &site) {
    std::vector<Staging> stagings;
    {
        std::lock_guard<std::mutex> lock(data_table().mutex);
        widen_copies(arrays, follows_pointers, site);
        std::vector<Array *> used;
        Uses uses;
        for (Array *array : arrays) {
            if (array->is_only_pointer()) continue;
            if (!array->host && !array->certain.empty)
                fail(site, "'%s' is used, but is null or not allocated", array->name);
            if (array->host) bound_by_sure_accesses(*array);
            if (array->host && !array->is_unbounded) confine_guess(*array);
            if (!array->host || (array->touched.empty && !array->is_unbounded)) continue;
            const Extent host = hull(*array, array->touched);
            array->begin = host.begin;
            array->end = host.end;
            complete_from_host(*array);
            if (array->motion == device_data)
                use_in_place(*array, site);
            else if (array->motion == present || array->is_unbounded)
                require_copy(*array, uses, site);
            else
                used.push_back(array);
        }
        std::stable_sort(used.begin(), used.end(), [](const Array *a, const Array *b) { return a->begin < b->begin; });
        for (size_t next = 0; next < used.size();) {
            Extent host = {used[next]->begin, used[next]->end};
            std::vector<Array *> group;
            for (; next < used.size() && used[next]->begin < host.end; next++) {
                host.end = max(host.end, used[next]->end);
                group.push_back(used[next]);
            }
            map_group(group, host, stagings, uses, site);
        }
        for (const auto &[copy, users] : uses) prepare_for(*copy, users, site);
    }
    for (const Staging &staging : stagings) fill(staging, site);
    return stagings;
}

void unmap(const Staging &staging, const Site &site) {
    for (const Array &array : staging.arrays) {
        if (!staging.present_parts.empty() || may_write_past_end(array))
            scatter(staging, array, site);
        else if (array.is_zeroed && array.motion == copyout)
            transfer(cudaMemcpyDeviceToHost, array, array.touched, staging.shift, site);
        else if (array.motion == copy || array.motion == copyout)
            transfer(cudaMemcpyDeviceToHost, array, array.written, staging.shift, site);
    }
    release(staging.memory);
    if (staging.original) release(staging.original);
}

}  // namespace acc2cu
