// Arguments of which the host file knows neither the type nor the rank. It names their elements one by one, and their
// addresses show whether they are a section.
#include <cstring>

#include "sections.h"

namespace acc2cu {

struct ThreadList {
    ElementList *open;
};

ElementList take_listed_elements() {
    ElementList *const open = std::exchange(one_per_thread<ThreadList>().open, nullptr);
    ElementList list = open ? std::move(*open) : ElementList{};
    delete open;
    return list;
}

// False if no section has those elements in that order.
static bool find_layout(SectionLayout &layout, const std::vector<size_t> &addresses) {
    const size_t count = addresses.size();
    layout.rank = 0;
    layout.addresses[0] = (char *)addresses[0];
    // `inner` elements make one slice of the dimensions found so far.
    for (size_t inner = 1, extent; inner < count; inner *= extent) {
        const size_t step = addresses[inner] - addresses[0];
        size_t end = inner;
        while (end < count && addresses[end] == addresses[end - inner] + step) end++;
        extent = end / inner;
        if (!step || extent < 2 || count % (inner * extent) || layout.rank == max_rank - 1) return false;
        // The later blocks must be like the first.
        for (size_t at = inner * extent; at < count; at++)
            if (at / inner % extent && addresses[at] != addresses[at - inner] + step) return false;
        layout.extents[layout.rank++] = extent;
        layout.addresses[layout.rank] = (char *)addresses[inner];
    }
    if (!layout.rank) layout.extents[layout.rank++] = 1, layout.addresses[1] = layout.addresses[0];
    return true;
}

}  // namespace acc2cu

extern "C" {

// The value is taken at once, since it may belong to a function's result.
void acc2cu_list_element(const char *address, size_t bytes) {
    acc2cu::ElementList *&list = acc2cu::one_per_thread<acc2cu::ThreadList>().open;
    if (!list) list = new acc2cu::ElementList{{}, bytes, {}};
    list->addresses.push_back((size_t)address);
    list->values.insert(list->values.end(), address, address + bytes);
}

size_t acc2cu_listed_count() {
    const acc2cu::ElementList *const list = acc2cu::one_per_thread<acc2cu::ThreadList>().open;
    return list ? list->addresses.size() : 0;
}

// The elements of a polymorphic array may be longer than the layout's.
void acc2cu_pack_list(acc2cu::SectionLayout *layout, int may_be_result) {
    acc2cu::ElementList list = acc2cu::take_listed_elements();
    const size_t count = list.addresses.size(), each = layout->element_bytes, bytes = count * each;
    const bool is_section = acc2cu::find_layout(*layout, list.addresses);
    const bool has_gaps = !is_section || layout->section().bytes_to_pack();
    layout->packed = layout->addresses[0];
    // A result is never on the device.
    const acc2cu::Extent first = {list.addresses[0], list.addresses[0] + each};
    if (!has_gaps && (!may_be_result || acc2cu::is_present(first))) return;

    char *const packed = acc2cu::room_for_copy(2 * bytes);
    for (size_t at = 0; at < count; at++) memcpy(packed + at * each, &list.values[at * list.element_bytes], each);
    layout->packed = packed;
    layout->unchanged = (char *)memcpy(packed + bytes, packed, bytes);
    layout->may_change &= is_section;
    acc2cu::note_copy(*layout, bytes, is_section ? std::vector<size_t>() : std::move(list.addresses));
}
}
