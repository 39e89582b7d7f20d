// Pointers inside device data that have been made to point at their targets' device copies.
//
// Each side keeps its own value of such a pointer, whatever is copied over it in either direction.
#pragma once

#include <optional>
#include <vector>

#include "byte_sets.h"

namespace acc2cu {

// Where one pointer lies on each side.
struct PointerSlot {
    // `holder` is the host memory whose one device copy holds it, at `shift`.
    PointerSlot(size_t host, Extent holder, size_t shift)
        : host(host), device(host + shift), block(holder.begin + shift) {}

    size_t host, device;
    // The start of that copy.
    size_t block;

    size_t host_value() const { return *(const size_t *)host; }
};

struct Attachment {
    PointerSlot slot;
    // What the host's pointer was, and what the device's is for that.
    size_t host_value, device_value;
    long count;
    // No clause has attached it, and the host's pointer has yet to get `host_value`; see held_pointers.h.
    bool is_implied = false;

    size_t value_for_host() const { return is_implied ? host_value : slot.host_value(); }
};

// Changes attachments. The device gets the new pointers at its end, in few copies.
class Attacher {
public:
    explicit Attacher(const Site &site) : site(site) {}
    Attacher(const Attacher &) = delete;
    ~Attacher();

    // OpenACC's attach action. The target's device address is its host address plus `shift`.
    void attach(PointerSlot slot, size_t shift);
    // Its detach action. The last one gives the device's pointer the host's value.
    void detach(PointerSlot slot, bool finalize);
    // Without an attachment, the device's pointer gets the host's value.
    void set(PointerSlot slot, const std::optional<Attachment> &attachment);

private:
    struct Store {
        PointerSlot slot;
        size_t value;
    };

    const Site &site;
    std::vector<Store> stores;
};

// For a pointer that has that value on the device already.
void note_attachment(const Attachment &attachment);
std::optional<Attachment> attachment_at(PointerSlot slot);
// Of the pointers that lie wholly in that device memory, in order.
std::vector<Attachment> attachments_within(Extent device);
// That memory is about to be freed, or to get other values.
void forget_attachments(Extent device);

}  // namespace acc2cu
