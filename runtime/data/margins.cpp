// A kernel may leave a too small section where it cannot check its subscripts: under a condition, in a procedure that
// stays a call, or through a pointer. The copy is then widened, as if its clause had named more. That happens once,
// so later runs of the region cost nothing more.
//
// The copy moves into a larger room, and keeps its own bounds for all directives. Only the bytes of the margins that
// kernels have changed go back to the host, so a margin may be a guess that covers other variables.
#include "margins.h"

#include <algorithm>
#include <cstring>

#include "../internal.h"

namespace acc2cu {
namespace {

// For the alignment of any element, and for whole lines of the cache.
constexpr size_t element_alignment = 16, line_alignment = 256;

Extent joined(Extent a, Extent b) { return {min(a.begin, b.begin), max(a.end, b.end)}; }

bool fits_on_device(size_t bytes, const Site &site) {
    return bytes <= (1 << 20) || room_for_workspace(bytes, site) == bytes;
}

// Where nothing tells how long the array is. It covers a slip by a few elements or rows.
Extent with_guessed_margins(Extent host) {
    const size_t margin = max<size_t>(4096, host.size() / 8);
    return {host.begin - margin, host.end + margin};
}

// The elements of an array that lie in those bytes, as far as they are whole slices. Its length is a guess from now on.
Box guess_elements(Array &array, Extent host) {
    const auto is_shorter = [](const Dimension &a, const Dimension &b) { return abs(a.stride) < abs(b.stride); };
    if (array.guessed_dimension < 0)
        array.guessed_dimension =
            std::max_element(array.dimensions, array.dimensions + array.rank, is_shorter) - array.dimensions;
    Array open = array;
    open.dimensions[array.guessed_dimension].extent = unknown_extent;
    return elements_within(open, host);
}

// Has this run of the region copy what the device lacks of those elements.
void ask_for(Array &array, const Box &wanted, bool may_be_written) {
    if (wanted.empty) return;
    for (Box *box : {&array.touched, &array.needed}) box->add(wanted.ranges, array.rank);
    if (may_be_written) array.written.add(wanted.ranges, array.rank);
    if (array.motion != create && array.motion != copyin) array.motion = array.written.empty ? copyin : copy;
    array.is_unbounded = false;
    array.overrules_section = true;
}

}  // namespace

bool Room::has_strangers(DataTable &table, Extent part) const {
    if (changes == table.changes) return false;
    const std::vector<DeviceCopy *> all = table.within(part);
    return std::any_of(all.begin(), all.end(), [&](const DeviceCopy *copy) { return copy->room != this; });
}

void Room::fill(DataTable &table, bool may_be_written, const Site &site, const char *name) {
    if (may_be_written) writer = name, writer_site = site;
    if (std::exchange(changes, table.changes) == table.changes) return;
    Remainder missing(host);
    const std::vector<DeviceCopy *> present = table.within(host);
    for (const DeviceCopy *copy : present) missing.remove(copy->host);
    for (const Extent part : filled) missing.remove(part);
    if (!before) before.reset(new char[host.size()]);
    for (Extent part : missing.take(host)) {
        // A guess may reach into memory that does not exist.
        const bool is_below_all = part.end <= present.front()->host.begin;
        part = readable_around(is_below_all ? part.end - 1 : part.begin, part);
        if (part.end <= part.begin) continue;
        char *const kept = (char *)memcpy(&before[part.begin - host.begin], (const char *)part.begin, part.size());
        transfer(cudaMemcpyHostToDevice, {(size_t)kept, (size_t)kept + part.size()}, part.begin + shift - (size_t)kept,
                 site, name);
        filled.push_back(part);
    }
    check(cudaStreamSynchronize(nullptr), site, "copying to the device", name);
}

void Room::give_back(Extent wanted, const Site &site) {
    for (const Extent margin : std::exchange(filled, {})) {
        const Extent part = margin.within(wanted);
        if (part.end <= part.begin) {
            filled.push_back(margin);
            continue;
        }
        changes.reset();
        if (margin.begin < part.begin) filled.push_back({margin.begin, part.begin});
        if (part.end < margin.end) filled.push_back({part.end, margin.end});
        if (!writer || has_cuda_ended()) continue;
        std::vector<char> after(part.size());
        const size_t buffer = (size_t)after.data();
        transfer(cudaMemcpyDeviceToHost, {buffer, buffer + after.size()}, part.begin + shift - buffer, site, writer);
        const char *const old = &before[part.begin - host.begin];
        if (memcmp(old, after.data(), after.size()) == 0) continue;
        warn(writer_site, "the region changes more of '%s' than is on the device; widen the clause that put it there",
             writer);
        for (size_t at = 0; at < after.size(); at++)
            if (after[at] != old[at]) ((char *)part.begin)[at] = after[at];
        verify::note_download(part);
    }
}

size_t Room::filled_bytes() const {
    size_t bytes = 0;
    for (const Extent part : filled) bytes += part.size();
    return bytes;
}

Widening::~Widening() {
    if (old_shifts.empty()) return;
    move_attachments();
    check(cudaStreamSynchronize(nullptr), site, "copying on the device");
    for (void *memory : old_memory) release(memory);
}

void Widening::move_attachments() const {
    const auto moved = [&](const DeviceCopy *copy, size_t shift) {
        const auto old = old_shifts.find(copy);
        return old != old_shifts.end() && old->second == shift ? copy : nullptr;
    };
    Attacher attacher(site);
    for (Attachment pointer : attachments_within({0, ~size_t(0)})) {
        const PointerSlot slot = pointer.slot;
        const DeviceCopy *const holder = moved(table.holding({slot.host, slot.host + 1}), slot.device - slot.host);
        const DeviceCopy *const target =
            moved(table.behind(pointer.host_value), pointer.device_value - pointer.host_value);
        if (!holder && !target) continue;
        forget_attachments({slot.device, slot.device + sizeof(size_t)});
        if (holder) pointer.slot = PointerSlot(slot.host, holder->host, holder->shift);
        if (target) pointer.device_value = pointer.host_value + target->shift;
        attacher.set(pointer.slot, pointer);
    }
}

// One that holds `wanted` and all the copies there. Null if they cannot move, or if memory is short.
Room *Widening::make_room(const DeviceCopy &main, Extent wanted, const char *name) {
    if (refused.holds(wanted) && wanted.holds(refused)) return nullptr;
    table.erase_freed(site);
    Extent all = wanted;
    std::vector<DeviceCopy *> copies;
    for (Extent seen = {0, 0}; !seen.holds(all);) {
        copies = table.within(seen = all);
        for (const DeviceCopy *copy : copies) all = joined(all, copy->host);
        for (const Room *room : table.rooms_within(seen)) all = joined(all, room->host);
    }
    // The program or another thread's kernel may hold such a copy's address.
    const auto is_fixed = [](const DeviceCopy *copy) { return copy->is_borrowed || copy->is_exposed; };
    const size_t bytes = all.size() + line_alignment;
    if (table.is_shared_by_threads || std::any_of(copies.begin(), copies.end(), is_fixed) ||
        !fits_on_device(bytes, site)) {
        refused = wanted;
        return nullptr;
    }

    wait(site, {});
    close_margins(table, all, site);
    for (const DeviceCopy *copy : copies)
        if (!copy->room) old_memory.push_back((void *)(copy->host.begin + copy->shift));
    for (const Room *room : table.rooms_within(all)) old_memory.push_back(room->memory);
    void *const memory = allocate(Memory::device, bytes, site, name);
    const size_t lead = (all.begin - main.host.begin / element_alignment * element_alignment) % line_alignment;
    Room &room = table.replace_rooms(all, (size_t)memory + lead - all.begin, memory);
    for (DeviceCopy *copy : copies) {
        copy_on_device(copy->host, room.shift, copy->shift, site, name);
        old_shifts.emplace(copy, std::exchange(copy->shift, room.shift));
        copy->room = &room;
    }
    room.copies = copies.size();
    return &room;
}

bool Widening::widen(DeviceCopy &copy, Extent wanted, bool may_be_written, const char *name) {
    wanted = joined(wanted, copy.host);
    Room *room = copy.room;
    if (!room || !room->host.holds(wanted) || room->has_strangers(table, wanted)) room = make_room(copy, wanted, name);
    if (room) room->fill(table, may_be_written, site, name);
    return room;
}

// A program that places a small part of a huge array means to. So does one that works through an array piece by piece,
// and it must not pay for the whole with each piece.
bool Widening::is_worth_filling(Extent whole, Extent section) {
    const size_t spare_bytes = with_guessed_margins(section).begin <= whole.begin ? 64 << 20 : 64 << 10;
    if (whole.size() <= spare_bytes + 2 * section.size()) return true;
    if (!counted.holds(whole) || !whole.holds(counted)) {
        counted = whole, present_bytes = 0;
        for (const DeviceCopy *copy : table.within(whole)) present_bytes += copy->host.size();
    }
    return whole.size() <= spare_bytes + 2 * present_bytes;
}

void Widening::widen_for(Array &array) {
    if (!array.host || !array.rank || array.overrules_section || array.motion == device_data) return;
    if (array.may_pass_section)
        widen_to_allocation(array, !array.written.empty || array.writes_past_section);
    else if (!array.is_checked && !array.is_unbounded)
        widen_to_bounds(array, !array.written.empty);
}

void Widening::widen_to_bounds(Array &array, bool may_be_written) {
    Box reached = array.touched;
    if (!array.strays.empty) reached.add(array.strays.ranges, array.rank);
    Extent wanted = hull(array, reached);
    if (reached.empty || hull(array, array.certain).holds(wanted)) return;
    DeviceCopy *const copy = section_of(array);
    if (copy && copy->allocation && is_guess(array, reached)) wanted = wanted.within(*copy->allocation);
    if (!copy || wanted.end <= wanted.begin || copy->host.holds(wanted)) return;
    if (!is_worth_filling(joined(wanted, copy->host), copy->host))
        widen(*copy, with_guessed_margins(copy->host), may_be_written, array.name);
    else if (!widen(*copy, wanted, may_be_written, array.name) && fits_on_device(wanted.size(), site))
        ask_for(array, reached, may_be_written);
}

void Widening::widen_to_allocation(Array &array, bool may_be_written) {
    DeviceCopy *const copy = section_of(array);
    if (!copy && (array.touched.empty || array.motion == present || array.motion == no_create)) return;
    const Extent section = copy ? copy->host : hull(array, array.touched);
    const std::optional<Extent> allocation = copy ? copy->allocation : allocation_of(array, section);
    if (allocation && section.holds(*allocation)) return;
    const bool is_whole = allocation && is_worth_filling(*allocation, section);
    if (!is_whole && array.is_row) return;
    const Extent guess = with_guessed_margins(section);
    const Extent wanted = is_whole ? *allocation : guess.within(allocation.value_or(guess));
    const bool is_widened = copy && widen(*copy, wanted, may_be_written, array.name);
    if (!is_widened && allocation) ask_for(array, guess_elements(array, wanted), may_be_written);
}

void Widening::widen_all() {
    if (table.changes_when_widened == table.changes) return;
    table.each([&](DeviceCopy &copy) {
        if (copy.allocation && !copy.host.holds(*copy.allocation) && is_worth_filling(*copy.allocation, copy.host))
            widen(copy, *copy.allocation, true, "an array behind a pointer");
    });
    table.changes_when_widened = table.changes;
}

void close_margins(DataTable &table, Extent host, const Site &site) {
    for (Room *room : table.rooms_within(host)) {
        room->give_back(host, site);
        table.changes_when_widened.reset();
    }
}

void update_margins(DataTable &table, const DeviceCopy &copy, Extent updated, const Site &site) {
    // A right program must not pay for a large margin with each update.
    const size_t affordable_bytes = copy.host.size() + (64 << 10);
    if (copy.room && updated.holds(copy.host) && copy.room->filled_bytes() <= affordable_bytes)
        close_margins(table, copy.room->host, site);
}

}  // namespace acc2cu
