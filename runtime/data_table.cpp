// Finds device copies by their host address.
#include "internal.h"

namespace acc2cu {

DataTable &data_table() {
    static DataTable &table = *new DataTable;
    return table;
}

std::vector<DeviceCopy *> DataTable::overlapping(Extent host) {
    std::vector<DeviceCopy *> found;
    for (auto at = by_end.upper_bound(host.begin); at != by_end.end() && at->second.host.begin < host.end; ++at)
        found.push_back(&at->second);
    return found;
}

DeviceCopy *DataTable::holding(Extent host) {
    const auto at = by_end.upper_bound(host.begin);
    return at != by_end.end() && at->second.host.holds(host) ? &at->second : nullptr;
}

DeviceCopy *DataTable::behind(size_t pointer) {
    if (DeviceCopy *copy = holding({pointer, pointer + 1})) return copy;
    for (auto &[end, copy] : by_end)
        if (copy.base == pointer) return &copy;
    return nullptr;
}

DeviceCopy &DataTable::insert(const Array &array, Extent host, const Site &site) {
    const size_t device = (size_t)allocate(Memory::device, host.size(), site, array.name);
    return by_end[host.end] = {host, device - host.begin, array.host};
}

void DataTable::erase(DeviceCopy &copy) {
    release(Memory::device, (void *)(copy.host.begin + copy.shift));
    by_end.erase(size_t(copy.host.end));
}

}  // namespace acc2cu
