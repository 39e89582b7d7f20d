// The pointers that one run of a compute construct follows.
#pragma once

#include <algorithm>

#include "../data/attachments.h"
#include "../data/held_pointers.h"
#include "../internal.h"

namespace acc2cu {

// A region's device memory is its own stagings first, and then the data table.
class RegionPointers {
public:
    RegionPointers(const std::vector<Staging> &stagings, const Site &site) : stagings(stagings), site(site) {}

    // Attaches those that the mapped arrays lie behind, for as long as the region runs.
    void attach(const std::vector<Array *> &arrays) {
        std::lock_guard<std::mutex> lock(data_table().mutex);
        data_table().expose_all(site);
        Attacher attacher(site);
        for (const Array *array : arrays) {
            const std::optional<Mapping> holder = array->holder ? mapping_of(array->holder) : std::nullopt;
            if (!holder) continue;
            const PointerSlot slot(array->holder, holder->host, holder->shift);
            const std::optional<size_t> shift =
                array->begin != array->end ? array->device_shift : shift_behind(slot.host_value());
            const std::optional<Attachment> before = attachment_at(slot);
            if (!shift || (before && (before->is_implied || before->device_value == slot.host_value() + *shift)))
                continue;
            replaced.push_back({slot, before});
            attacher.attach(slot, *shift);
        }
    }

    bool has_attached_any() const { return !replaced.empty(); }

    // Once its kernels have ended.
    void detach() {
        if (replaced.empty()) return;
        std::lock_guard<std::mutex> lock(data_table().mutex);
        read_stored_pointers(data_table(), site);
        Attacher attacher(site);
        // Two clauses may have changed one pointer, and the first knows what it was.
        std::set<size_t> done;
        for (const Replaced &pointer : std::exchange(replaced, {})) {
            const std::optional<Attachment> now = attachment_at(pointer.slot);
            const bool is_changed_by_kernel = !now || now->is_implied;
            if (done.insert(pointer.slot.device).second && !is_changed_by_kernel)
                attacher.set(pointer.slot, pointer.before);
        }
    }

    size_t on_device(size_t pointer) const {
        std::lock_guard<std::mutex> lock(data_table().mutex);
        return pointer + shift_behind(pointer).value_or(0);
    }

    size_t on_host(size_t pointer) const {
        std::lock_guard<std::mutex> lock(data_table().mutex);
        for (const size_t address : {pointer, pointer - 1}) {
            for (const Staging &staging : stagings)
                if (staging.host.holds_byte(address - staging.shift)) return pointer - staging.shift;
            if (const DeviceCopy *copy = data_table().at_device_address(address)) return pointer - copy->shift;
        }
        return pointer;
    }

private:
    struct Replaced {
        PointerSlot slot;
        std::optional<Attachment> before;
    };

    struct Mapping {
        Extent host;
        size_t shift;
    };

    // The device memory that stands for that host byte.
    std::optional<Mapping> mapping_of(size_t address) const {
        const auto ends_before = [&](const Staging &staging) { return staging.host.end <= address; };
        const auto staging = std::partition_point(stagings.begin(), stagings.end(), ends_before);
        if (staging != stagings.end() && staging->host.begin <= address) return Mapping{staging->host, staging->shift};
        const DeviceCopy *const copy = data_table().holding({address, address + 1});
        return copy ? std::optional(Mapping{copy->host, copy->shift}) : std::nullopt;
    }

    // A pointer may also lie before the section that was taken from it, or just past the end.
    std::optional<size_t> shift_behind(size_t pointer) const {
        if (!pointer) return std::nullopt;
        if (const std::optional<Mapping> around = mapping_of(pointer)) return around->shift;
        for (const Staging &staging : stagings)
            for (const Array &array : staging.arrays)
                if (array.host == pointer) return staging.shift;
        if (const DeviceCopy *copy = data_table().behind(pointer)) return copy->shift;
        const std::optional<Mapping> before = mapping_of(pointer - 1);
        return before ? std::optional(before->shift) : std::nullopt;
    }

    // In the order of their host addresses.
    const std::vector<Staging> &stagings;
    const Site &site;
    std::vector<Replaced> replaced;
};

}  // namespace acc2cu
