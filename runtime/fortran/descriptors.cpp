// An array pointer is an address and then its bounds. Attaching it changes the address, and this sends the rest.
#include <cstring>

#include "../data/attachments.h"
#include "../internal.h"

namespace acc2cu {

// What the device has of the descriptors that are attached, by their device addresses. It spares a construct that
// names one of them again a copy.
struct SentDescriptors {
    std::mutex mutex;
    std::map<size_t, std::vector<char>> by_slot;
};

}  // namespace acc2cu

extern "C" void acc2cu_send_bounds(const char *descriptor, size_t bytes) {
    using namespace acc2cu;
    const Extent whole = {(size_t)descriptor, (size_t)descriptor + bytes};
    if (!descriptor || bytes == sizeof(void *) || !may_have_device_copies() || !offloading()) return;
    DataTable &table = data_table();
    SentDescriptors &sent = one_per_process<SentDescriptors>();
    std::scoped_lock lock(table.mutex, sent.mutex);
    DeviceCopy *const copy = table.holding(whole);
    if (!copy) return;
    const PointerSlot slot(whole.begin, copy->host, copy->shift);
    const std::vector<char> now(descriptor, descriptor + bytes);
    if (std::exchange(sent.by_slot[slot.device], now) == now && attachment_at(slot)) return;
    prepare_update(*copy, whole, cudaMemcpyHostToDevice, no_site, "a pointer's bounds");
    transfer(cudaMemcpyHostToDevice, whole, copy->shift, no_site, "a pointer's bounds");
}
