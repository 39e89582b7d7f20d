// Counts attachments, and writes the device's pointers.
#include "attachments.h"

#include "../internal.h"

namespace acc2cu {

struct Attachments {
    std::mutex mutex;
    // By the pointer's own address on its device, which no other device has.
    std::map<size_t, Attachment> by_slot;
    // Spares most programs' transfers the lock.
    std::atomic<bool> have_been_any = false;
};

static Attachments &attachments() { return one_per_process<Attachments>(); }

Attacher::~Attacher() {
    std::vector<size_t> values;
    values.reserve(stores.size());
    for (const Store store : stores) values.push_back(store.value);
    if (!stores.empty()) join_queues(site);
    // Pointers at like distances in one block are the rows of one copy.
    for (size_t first = 0, next = 1; first < stores.size(); first = next++) {
        const auto step_to = [&](size_t at) {
            const PointerSlot slot = stores[at].slot, before = stores[at - 1].slot;
            return slot.block == before.block ? slot.device - before.device : 0;
        };
        const size_t step = next < stores.size() ? step_to(next) : 0;
        const bool is_pitch = sizeof(size_t) <= step && step <= widest_pitch;
        while (is_pitch && next < stores.size() && step_to(next) == step) next++;
        check(cudaMemcpy2DAsync((void *)stores[first].slot.device, is_pitch ? step : sizeof(size_t), &values[first],
                                sizeof(size_t), sizeof(size_t), next - first, cudaMemcpyHostToDevice, nullptr),
              site, "attaching a pointer");
    }
    if (!stores.empty()) check(cudaStreamSynchronize(nullptr), site, "attaching a pointer");
}

void Attacher::attach(PointerSlot slot, size_t shift) {
    const std::optional<Attachment> old = attachment_at(slot);
    const size_t target = slot.host_value() + shift;
    set(slot, Attachment{slot, slot.host_value(), target, old && old->device_value == target ? old->count + 1 : 1});
}

void Attacher::detach(PointerSlot slot, bool finalize) {
    std::optional<Attachment> attachment = attachment_at(slot);
    if (attachment) set(slot, finalize || --attachment->count == 0 ? std::nullopt : attachment);
}

void Attacher::set(PointerSlot slot, const std::optional<Attachment> &attachment) {
    std::lock_guard<std::mutex> lock(attachments().mutex);
    auto &all = attachments().by_slot;
    if (!attachment) {
        const auto old = all.extract(slot.device);
        return stores.push_back({slot, old ? old.mapped().value_for_host() : slot.host_value()});
    }
    attachments().have_been_any = true;
    const auto [entry, is_new] = all.try_emplace(slot.device, *attachment);
    if (is_new || entry->second.device_value != attachment->device_value)
        stores.push_back({slot, attachment->device_value});
    entry->second = *attachment;
}

void note_attachment(const Attachment &attachment) {
    std::lock_guard<std::mutex> lock(attachments().mutex);
    attachments().have_been_any = true;
    attachments().by_slot.insert_or_assign(attachment.slot.device, attachment);
}

std::optional<Attachment> attachment_at(PointerSlot slot) {
    const std::vector<Attachment> found = attachments_within({slot.device, slot.device + sizeof(size_t)});
    return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<Attachment> attachments_within(Extent device) {
    std::vector<Attachment> found;
    if (!attachments().have_been_any) return found;
    std::lock_guard<std::mutex> lock(attachments().mutex);
    const auto &all = attachments().by_slot;
    for (auto at = all.lower_bound(device.begin); at != all.end() && at->first + sizeof(size_t) <= device.end; ++at)
        found.push_back(at->second);
    return found;
}

void forget_attachments(Extent device) {
    if (!attachments().have_been_any) return;
    std::lock_guard<std::mutex> lock(attachments().mutex);
    auto &all = attachments().by_slot;
    all.erase(all.lower_bound(device.begin), all.lower_bound(device.end));
}

}  // namespace acc2cu
