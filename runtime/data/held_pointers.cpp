// Translates the pointers in device data by reading them back. One in a device copy then counts as attached, which
// keeps it right through transfers. Kernels may change such pointers again and again, so that waits until a directive
// needs it.
#include "held_pointers.h"

#include <algorithm>
#include <cstring>

#include "../internal.h"

namespace acc2cu {
namespace {

// Host memory that the device has. Without a copy it is a staging.
struct Counterpart {
    Extent host;
    size_t shift;
    DeviceCopy *copy;
};

class Translator {
public:
    // `is_ending` if the stagings are about to be freed.
    Translator(DataTable &table, const std::vector<Staging> &stagings, bool is_ending, const Site &site)
        : is_ending(is_ending), site(site) {
        table.each([&](DeviceCopy &copy) { add({copy.host, copy.shift, &copy}, copy.base); });
        for (const Staging &staging : stagings) add({staging.host, staging.shift, nullptr}, staging.arrays[0].host);
    }

    // Returns whether any pointer leads to something else than a device copy.
    bool translate(const Counterpart &holder, const PointerSlots &slots) const {
        const Extent host = slots.records.hull().within(holder.host);
        if (host.end <= host.begin) return false;
        std::vector<char> bytes(host.size());
        const Extent buffer = {(size_t)bytes.data(), (size_t)bytes.data() + bytes.size()};
        transfer_verbatim(cudaMemcpyDeviceToHost, buffer, host.begin + holder.shift - buffer.begin, site, "pointers",
                          nullptr);
        bool is_changed = false, has_strays = false;
        slots.each([&](size_t address) {
            if (!host.holds({address, address + sizeof(size_t)})) return;
            size_t old;
            memcpy(&old, &bytes[address - host.begin], sizeof old);
            const size_t value = translated({address, holder.host, holder.shift}, holder, old, has_strays);
            memcpy(&bytes[address - host.begin], &value, sizeof value);
            is_changed |= value != old;
        });
        if (is_changed) {
            check(cudaMemcpy((void *)(host.begin + holder.shift), bytes.data(), bytes.size(), cudaMemcpyHostToDevice),
                  site, "translating pointers");
            check(cudaStreamSynchronize(nullptr), site, "translating pointers");
        }
        return has_strays;
    }

    bool translate(DeviceCopy &copy) const {
        bool has_strays = false;
        for (const PointerSlots &slots : copy.pointers.slots)
            has_strays |= translate({copy.host, copy.shift, &copy}, slots);
        return has_strays;
    }

private:
    struct Found {
        Counterpart target;
        size_t host;
    };

    // The two sides have no address in common.
    void add(const Counterpart &part, size_t base) {
        for (const size_t shift : {size_t(0), part.shift}) {
            by_begin.insert_or_assign(part.host.begin + shift, Found{part, part.host.begin});
            if (base < part.host.begin) by_base.insert({base + shift, {part, base}});
        }
    }

    // A pointer may also lie just past the end, or before the section that was taken from it.
    std::optional<Found> find(size_t pointer) const {
        if (auto after = by_begin.upper_bound(pointer); after != by_begin.begin()) {
            const auto &[begin, first] = *--after;
            if (pointer - begin <= first.target.host.size()) return Found{first.target, first.host + (pointer - begin)};
        }
        const auto base = by_base.find(pointer);
        return base == by_base.end() ? std::nullopt : std::optional(base->second);
    }

    // What the device is to hold instead of `value`.
    size_t translated(PointerSlot slot, const Counterpart &holder, size_t value, bool &has_strays) const {
        const std::optional<Attachment> known = attachment_at(slot);
        if (known && known->device_value == value) return value;
        if (known) forget_attachments({slot.device, slot.device + sizeof value});
        const std::optional<Found> found = value ? find(value) : std::nullopt;
        has_strays |= value && !(found && found->target.copy);
        if (!found) return value;
        if (found->target.copy) found->target.copy->pointers.is_target = true;
        const size_t on_device = found->host + found->target.shift;
        if (!holder.copy || !found->target.copy) return is_ending ? found->host : on_device;
        note_attachment({slot, found->host, on_device, known ? known->count : 1, true});
        found->target.copy->pointers.leading_here.insert_or_assign(slot.device, slot);
        return on_device;
    }

    const bool is_ending;
    const Site &site;
    std::map<size_t, Found> by_begin, by_base;
};

}  // namespace

void HeldPointers::add(DeviceCopy &copy, const PointerSlots &slots) {
    copies.insert(&copy);
    const auto covers = [&](const PointerSlots &known) {
        return known.offsets == slots.offsets && known.records.holds(slots.records);
    };
    if (std::any_of(copy.pointers.slots.begin(), copy.pointers.slots.end(), covers)) return;
    copy.pointers.slots.push_back(slots);
    copy.pointers.are_translated = false;
}

void HeldPointers::add(const Array &array, Offsets offsets) {
    const Box box = array.is_unbounded ? elements_within(array, {array.begin, array.end}) : array.touched;
    if (array.begin == array.end || box.empty) return;
    const PointerSlots slots = {Runs(array, box), array.element_bytes, offsets};
    for (const Staging &staging : stagings)
        if (staging.shift == array.device_shift) return staged.push_back({&staging, slots});
    std::lock_guard<std::mutex> lock(data_table().mutex);
    if (DeviceCopy *copy = data_table().holding({array.begin, array.end})) add(*copy, slots);
}

void HeldPointers::add(size_t struct_bytes, Offsets offsets) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    data_table().each([&](DeviceCopy &copy) {
        if (copy.pointers.record_bytes == struct_bytes) add(copy, {copy.host, struct_bytes, offsets});
    });
}

void HeldPointers::send(bool are_changed_by_kernels) {
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    std::optional<Translator> made;
    const auto translator = [&]() -> Translator & { return made ? *made : made.emplace(table, stagings, false, site); };
    for (DeviceCopy *copy : copies) {
        CopyPointers &pointers = copy->pointers;
        const bool may_find_more =
            pointers.has_strays && (pointers.insertions != table.insertions || !stagings.empty());
        if (!pointers.are_translated || may_find_more) pointers.has_strays = translator().translate(*copy);
        pointers.are_translated = true;
        pointers.insertions = table.insertions;
        pointers.are_stored |= are_changed_by_kernels;
        table.has_stored_pointers |= are_changed_by_kernels;
        may_lead_into_stagings |= !stagings.empty() && (are_changed_by_kernels || pointers.has_strays);
    }
    for (const auto &[staging, slots] : staged) translator().translate({staging->host, staging->shift, nullptr}, slots);
}

void HeldPointers::take_back() {
    if (staged.empty() && !may_lead_into_stagings) return;
    std::lock_guard<std::mutex> lock(data_table().mutex);
    const Translator translator(data_table(), stagings, true, site);
    for (const auto &[staging, slots] : staged) translator.translate({staging->host, staging->shift, nullptr}, slots);
    for (DeviceCopy *copy : copies)
        if (may_lead_into_stagings) copy->pointers.has_strays = translator.translate(*copy);
}

void read_stored_pointers(DataTable &table, const Site &site) {
    if (!std::exchange(table.has_stored_pointers, false)) return;
    const Translator translator(table, {}, false, site);
    table.each([&](DeviceCopy &copy) {
        if (std::exchange(copy.pointers.are_stored, false)) copy.pointers.has_strays = translator.translate(copy);
    });
}

void withdraw_pointers(DataTable &table, const std::vector<PointerSlot> &slots, size_t shift, const Site &site) {
    Attacher attacher(site);
    for (const PointerSlot slot : slots) {
        const std::optional<Attachment> known = attachment_at(slot);
        if (!known || !known->is_implied || known->device_value != known->host_value + shift) continue;
        attacher.set(slot, std::nullopt);
        if (DeviceCopy *holder = table.holding({slot.host, slot.host + 1})) holder->pointers.has_strays = true;
    }
}

}  // namespace acc2cu
