// data, enter data, exit data, declare and update, with OpenACC's two reference counts and its attachment counts.
#include <algorithm>
#include <cstring>

#include "../internal.h"
#include "attachments.h"
#include "held_pointers.h"

namespace acc2cu {
namespace {

using References = long DeviceCopy::*;

struct OpenConstruct {
    Site site;
    DataTable *table = nullptr;
    std::vector<Array> arrays = {};
    // It is a procedure's `declare`, and these are the local arrays that have been allocated under it.
    bool is_declaration = false;
    std::vector<size_t> allocated = {};
};

// Never destroyed, since exit handlers run after a thread's objects have been.
thread_local auto &open_constructs = *new std::vector<OpenConstruct>;

bool names_nothing(const Array &array) {
    return !array.host || array.is_only_pointer() || (array.touched.empty && !array.is_unbounded);
}

Runs named_bytes(const Array &array, const DeviceCopy &copy) {
    return array.is_unbounded ? Runs(copy.host) : Runs(array, array.touched);
}

// Null if none of the array is on the device.
DeviceCopy *find_copy(DataTable &table, const Array &array, const Site &site) {
    if (array.is_unbounded) return table.behind(array.host);
    const Extent host = hull(array, array.touched);
    if (DeviceCopy *copy = table.holding(host)) return copy;
    const std::vector<DeviceCopy *> parts = table.overlapping(host);
    if (parts.empty()) return nullptr;
    if (array.motion == present || array.motion == no_create || array.motion == remove) return parts.front();
    fail(site, "only a part of '%s' is on the device; name the same section here as where it was put there",
         array.name);
}

// Of the pointer that the array lies behind, if that is in device data.
std::optional<PointerSlot> slot_of(DataTable &table, const Array &array) {
    const DeviceCopy *copy = array.holder ? table.holding({array.holder, array.holder + sizeof(void *)}) : nullptr;
    return copy ? std::optional(PointerSlot(array.holder, copy->host, copy->shift)) : std::nullopt;
}

// Once all of a directive's data is present, so that the order of its clauses does not matter.
void attach_pointers(DataTable &table, const std::vector<Array> &arrays, const std::set<DeviceCopy *> &created,
                     const Site &site) {
    Attacher attacher(site);
    for (const Array &array : arrays) {
        const std::optional<PointerSlot> slot = slot_of(table, array);
        if (!slot) continue;
        DeviceCopy *const target = array.motion == attach ? table.behind(slot->host_value())
                                   : names_nothing(array) ? nullptr
                                                          : find_copy(table, array, site);
        if (target) target->pointers.is_target = true;
        if (target)
            attacher.attach(*slot, target->shift);
        else if (array.is_row && created.count(table.holding({slot->host, slot->host + 1})))
            attacher.set(*slot, std::nullopt);  // A new table has no values, and this row is null, empty or managed.
    }
}

void detach_pointers(DataTable &table, const std::vector<Array> &arrays, bool finalize, const Site &site) {
    Attacher attacher(site);
    for (const Array &array : arrays) {
        const std::optional<PointerSlot> slot = slot_of(table, array);
        if (!slot || (!array.is_only_pointer() && names_nothing(array))) continue;
        // A table of rows is never copied back itself, and kernels may have reordered it.
        const std::optional<Attachment> known = attachment_at(*slot);
        if (known && known->is_implied && array.is_row && (array.motion == copy || array.motion == copyout) &&
            slot->host_value() != known->host_value)
            *(size_t *)slot->host = known->host_value;
        attacher.detach(*slot, finalize);
    }
}

// The host may have pointed some of those bytes elsewhere since they were attached.
void follow_changed_pointers(DataTable &table, const Runs &bytes, size_t shift, const Site &site) {
    if (attachments_within(bytes.hull().shifted(shift)).empty()) return;
    Attacher attacher(site);
    bytes.each([&](Extent run) {
        for (const Attachment &old : attachments_within(run.shifted(shift))) {
            const size_t value = old.slot.host_value();
            if (value == old.host_value) continue;
            forget_attachments({old.slot.device, old.slot.device + sizeof value});
            const DeviceCopy *const target = table.behind(value);
            attacher.set(old.slot, target ? std::optional(Attachment{old.slot, value, value + target->shift, old.count})
                                          : std::nullopt);
        }
    });
}

// Returns the arrays that have gained a reference or an attachment.
std::vector<Array> acquire(const std::vector<Array> &arrays, References references, const Site &site) {
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    // Two clauses may name the same memory, and either may be the one that copies.
    std::set<DeviceCopy *> created;
    std::vector<Array> held;
    for (const Array &array : arrays) {
        if (array.is_only_pointer()) held.push_back(array);
        if (names_nothing(array)) continue;
        const Extent host = hull(array, array.touched);
        DeviceCopy *copy = find_copy(table, array, site);
        if (!copy && (array.motion == no_create || is_reachable(array))) continue;
        if (!copy && (array.motion == present || array.is_unbounded)) fail_absent(site, array);
        const bool is_new = !copy;
        if (is_new) created.insert(copy = &table.insert(array, host, site));
        ++(copy->*references);
        copy->present_references += array.motion == present;
        held.push_back(array);
        if (!created.count(copy)) continue;
        initialise(array, host, copy->shift, site);
        if (!array.is_unbounded) note_clause(*copy, array, is_new);
    }
    attach_pointers(table, arrays, created, site);
    return held;
}

bool may_end_any(DataTable &table, const std::vector<Array> &arrays, bool finalize, const Site &site) {
    return finalize || std::any_of(arrays.begin(), arrays.end(), [&](const Array &array) {
               const DeviceCopy *const copy = names_nothing(array) ? nullptr : find_copy(table, array, site);
               return array.holder ||
                      (copy && copy->structured_references + copy->dynamic_references <= (long)arrays.size());
           });
}

void let_go(DataTable &table, const std::vector<Array> &arrays, References references, bool finalize,
            const Site &site) {
    std::lock_guard<std::mutex> lock(table.mutex);
    if (table.has_stored_pointers && may_end_any(table, arrays, finalize, site)) read_stored_pointers(table, site);
    detach_pointers(table, arrays, finalize, site);
    std::vector<std::pair<const Array *, DeviceCopy *>> held;
    for (const Array &array : arrays) {
        DeviceCopy *copy = names_nothing(array) ? nullptr : find_copy(table, array, site);
        if (!copy || copy->*references == 0) continue;
        copy->*references = finalize ? 0 : copy->*references - 1;
        copy->present_references -= array.motion == present;
        held.emplace_back(&array, copy);
    }
    std::set<DeviceCopy *> unused;
    for (const auto &[array, copy] : held) {
        if (copy->structured_references > copy->present_references || copy->dynamic_references || copy->is_lasting)
            continue;
        if (!copy->structured_references) unused.insert(copy);
        if (array->motion != acc2cu::copy && array->motion != copyout) continue;
        // OpenACC would copy nothing, neither here nor at the end of that construct.
        if (copy->structured_references)
            warn(site, "'%s' is copied out although a `present` clause still holds it; move this after that construct",
                 array->name);
        copy_back(*copy, named_bytes(*array, *copy), site, array->name);
    }
    if (!unused.empty()) wait(site, {});
    std::map<size_t, std::vector<PointerSlot>> dangling_by_shift;
    for (DeviceCopy *copy : unused) {
        for (const auto &[at, slot] : copy->pointers.leading_here) dangling_by_shift[copy->shift].push_back(slot);
        table.erase(*copy);
    }
    for (const auto &[shift, slots] : dangling_by_shift) withdraw_pointers(table, slots, shift, site);
}

// `with_pointers` adds the tables of those that have rows.
std::vector<Array> flattened(Arrays arrays, bool with_pointers, const Site &site) {
    std::vector<Array> all;
    for (Array *array : arrays) {
        if (!array->outer_rank) {
            all.push_back(*array);
            continue;
        }
        const std::vector<Array> rows = rows_of(*array, site);
        all.insert(all.end(), rows.begin(), rows.end());
        if (!with_pointers) continue;
        // Attaching the rows gives the tables their values, and the host's never change.
        const bool must_exist = array->motion == present || array->motion == no_create;
        const std::vector<Array> tables = pointers_of(*array, must_exist ? array->motion : create);
        all.insert(all.end(), tables.begin(), tables.end());
    }
    return all;
}

void forget(DataTable &table, size_t address, const Site &site) {
    wait(site, {});
    std::lock_guard<std::mutex> lock(table.mutex);
    DeviceCopy *copy = table.behind(address);
    if (copy && copy->is_lasting) table.erase(*copy);
}

}  // namespace

void data_begin(const Site &site, Arrays arrays, bool is_declaration) {
    OpenConstruct construct{site};
    construct.is_declaration = is_declaration;
    if (arrays.size() > 0) {
        construct.table = &data_table();
        construct.arrays = acquire(flattened(arrays, true, site), &DeviceCopy::structured_references, site);
    }
    open_constructs.push_back(std::move(construct));
}

void data_end() {
    const OpenConstruct &construct = open_constructs.back();
    if (construct.table)
        let_go(*construct.table, construct.arrays, &DeviceCopy::structured_references, false, construct.site);
    for (const size_t address : construct.allocated) forget(data_table(), address, construct.site);
    open_constructs.pop_back();
}

void enter_data(const Site &site, Arrays arrays) {
    acquire(flattened(arrays, true, site), &DeviceCopy::dynamic_references, site);
}

void exit_data(const Site &site, Arrays arrays, bool finalize) {
    let_go(data_table(), flattened(arrays, true, site), &DeviceCopy::dynamic_references, finalize, site);
}

void after_allocate(const Site &site, Arrays arrays, bool is_local) {
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    const auto scope = std::find_if(open_constructs.rbegin(), open_constructs.rend(),
                                    [](const OpenConstruct &open) { return open.is_declaration; });
    for (const Array *array : arrays) {
        if (names_nothing(*array) || is_reachable(*array) || find_copy(table, *array, site)) continue;
        DeviceCopy &copy = table.insert(*array, hull(*array, array->touched), site);
        copy.is_lasting = true;
        initialise(*array, copy.host, copy.shift, site);
        if (is_local && scope != open_constructs.rend()) scope->allocated.push_back(array->host);
    }
}

void before_deallocate(const Site &site, Arrays arrays) {
    for (const Array *array : arrays) {
        if (names_nothing(*array)) continue;
        forget(data_table(), array->host, site);
        for (OpenConstruct &open : open_constructs)
            open.allocated.erase(std::remove(open.allocated.begin(), open.allocated.end(), array->host),
                                 open.allocated.end());
    }
}

void update(const Site &site, Arrays arrays, bool if_present, cudaStream_t stream) {
    const std::vector<Array> all = flattened(arrays, false, site);
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    for (const Array &array : all) {
        if (names_nothing(array)) continue;
        DeviceCopy *copy = find_copy(table, array, site);
        if (!copy && (if_present || is_reachable(array))) continue;
        if (!copy) fail_absent(site, array);
        const cudaMemcpyKind direction = array.motion == update_host ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
        const Runs bytes = named_bytes(array, *copy);
        if (copy->pointers.are_stored) read_stored_pointers(table, site);
        copy->pointers.are_translated &= array.motion == update_host;
        prepare_update(*copy, bytes, direction, site, array.name);
        update_margins(table, *copy, bytes.hull(), site);
        transfer(direction, bytes, copy->shift, site, array.name, stream);
        if (array.motion == update_device) follow_changed_pointers(table, bytes, copy->shift, site);
    }
}

void *device_address(const Site &site, const char *name, const void *host, bool if_present) {
    if (!host || !offloading()) return (void *)host;
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    if (DeviceCopy *copy = table.behind((size_t)host)) {
        copy->is_exposed = true;
        define_whole(*copy, site, name);
        return (void *)((size_t)host + copy->shift);
    }
    const Array array(name, present, (const char *)host);
    if (!if_present && !is_reachable(array)) fail_absent(site, array);
    return (void *)host;
}

}  // namespace acc2cu

extern "C" {

// The cleanup of the variable that marks a data construct in C. It runs however the block is left.
void acc2cu_data_end(int *) { acc2cu::data_end(); }

void *acc2cu_use_device(const volatile void *host, const char *name, const char *file, const char *procedure, int line,
                        int if_present) {
    return acc2cu::device_address({file, procedure, line}, name, (const void *)host, if_present);
}

// The three texts stand in one, each ended by a null.
void *acc2cu_use_device_array(const acc2cu::Descriptor &data, const char *texts, int line, int if_present,
                              int is_wanted) {
    if (!is_wanted) return data.address;
    const char *const file = texts + strlen(texts) + 1;
    const acc2cu::Site site = {file, file + strlen(file) + 1, line};
    if (data.has_gaps()) acc2cu::fail(site, "'%s' has gaps, so `use_device` cannot give its address", texts);
    return acc2cu::device_address(site, texts, data.address, if_present);
}
}
