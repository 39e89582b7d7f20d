// Finds device copies by their host address.
#include <algorithm>

#include "../internal.h"
#include "attachments.h"
#include "borrowed_pages.h"
#include "freed_memory.h"

namespace acc2cu {

// Static data that a `declare` names. A device gets it when it is first used, with the values that it started with.
struct Declared {
    Site site;
    Array array;
    std::vector<char> values;
};

struct Tables {
    std::mutex mutex;
    // By the GPU, and by OpenACC's number for it.
    std::map<std::pair<int, int>, DataTable> by_device;
    std::vector<Declared> declared;
    std::atomic<bool> have_had_data = false;
};

namespace {

Tables &tables() { return one_per_process<Tables>(); }

void place(DataTable &table, const Declared &declared) {
    const Extent host = hull(declared.array, declared.array.touched);
    if (!table.overlapping(host).empty()) return;
    DeviceCopy &copy = table.insert(declared.array, host, declared.site);
    copy.is_lasting = true;
    const size_t values = (size_t)declared.values.data();
    transfer(cudaMemcpyHostToDevice, {values, values + declared.values.size()}, host.begin + copy.shift - values,
             declared.site, declared.array.name);
}

}  // namespace

void declare(const Site &site, Arrays arrays) {
    // Programs rely on the initial values of small variables under `create` too.
    constexpr size_t small_bytes = 64 << 10;
    std::lock_guard<std::mutex> lock(tables().mutex);
    for (const Array *array : arrays) {
        if (!array->host || array->touched.empty) continue;
        const Extent host = hull(*array, array->touched);
        const size_t kept = array->motion == create && host.size() > small_bytes ? 0 : host.size();
        tables().have_had_data = true;
        tables().declared.push_back({site, *array, {(char *)host.begin, (char *)host.begin + kept}});
    }
}

DataTable &data_table() {
    const int number = numbered_device(no_site), device = selected_device();
    std::lock_guard<std::mutex> lock(tables().mutex);
    DataTable &table = tables().by_device[{device, number}];
    if (table.first_user == std::thread::id()) table.first_user = std::this_thread::get_id();
    if (table.first_user != std::this_thread::get_id()) table.is_shared_by_threads = true;
    while (table.declarations < tables().declared.size()) place(table, tables().declared[table.declarations++]);
    return table;
}

bool has_device_copies() {
    std::lock_guard<std::mutex> lock(tables().mutex);
    const auto &all = tables().by_device;
    return std::any_of(all.begin(), all.end(), [](const auto &entry) { return !entry.second.is_empty(); });
}

bool is_present(Extent host) {
    if (!may_have_device_copies() || !has_used_device()) return false;
    std::lock_guard<std::mutex> lock(data_table().mutex);
    return data_table().holding(host);
}

bool may_have_device_copies() { return tables().have_had_data; }

void forget_data_table(int device) {
    forget_lenders(device);
    std::lock_guard<std::mutex> lock(tables().mutex);
    for (auto &[key, table] : tables().by_device)
        if (key.first == device && table.forget())
            warn(no_site, "cudaDeviceReset has destroyed data that directives had put on GPU %d", device);
}

template <class T> static std::vector<T *> meeting(std::map<size_t, T> &by_end, Extent host) {
    std::vector<T *> found;
    for (auto at = by_end.upper_bound(host.begin); at != by_end.end() && at->second.host.begin < host.end; ++at)
        found.push_back(&at->second);
    return found;
}

std::vector<DeviceCopy *> DataTable::overlapping(Extent host) {
    place_packed_sections(*this, host);
    std::vector<DeviceCopy *> found = within(host);
    if (found.empty()) check_watched_arguments(*this, host);
    return found;
}

std::vector<DeviceCopy *> DataTable::within(Extent host) {
    notice_freed();
    std::vector<DeviceCopy *> found = meeting(by_end, host);
    const auto is_freed = [](const DeviceCopy *copy) { return copy->is_host_freed; };
    found.erase(std::remove_if(found.begin(), found.end(), is_freed), found.end());
    return found;
}

void DataTable::notice_freed() {
    FreedMemory::of_process().read(next_log_entry, [&](size_t entry, size_t address) {
        for (auto at = by_end.upper_bound(address); at != by_end.end() && at->second.base == address; ++at) {
            DeviceCopy &copy = at->second;
            // A pointer that is shifted to count from another bound may equal a neighbouring block's address.
            if (copy.allocation.value_or(copy.host).begin != address) continue;
            if (copy.is_lasting || entry < copy.first_log_entry || std::exchange(copy.is_host_freed, true)) continue;
            freed.push_back(&copy);
            changes++;
        }
    });
}

void DataTable::erase_freed(const Site &site) {
    notice_freed();
    if (freed.empty()) return;
    wait(site, {});
    for (DeviceCopy *copy : std::exchange(freed, {})) {
        // The program may still use its device address.
        copy->is_borrowed = copy->is_exposed;
        erase(*copy);
    }
}

std::vector<Room *> DataTable::rooms_within(Extent host) { return meeting(rooms_by_end, host); }

Room &DataTable::replace_rooms(Extent host, size_t shift, void *memory) {
    for (const Room *room : rooms_within(host)) rooms_by_end.erase(size_t(room->host.end));
    return rooms_by_end.try_emplace(host.end, host, shift, memory).first->second;
}

DeviceCopy *DataTable::holding(Extent host) {
    place_packed_sections(*this, host);
    notice_freed();
    const auto at = by_end.upper_bound(host.begin);
    return at != by_end.end() && at->second.host.holds(host) && !at->second.is_host_freed ? &at->second : nullptr;
}

DeviceCopy *DataTable::behind(size_t pointer) {
    if (!pointer) return nullptr;
    if (DeviceCopy *copy = holding({pointer, pointer + 1})) return copy;
    for (auto &[end, copy] : by_end)
        if (copy.base == pointer && !copy.is_host_freed) return &copy;
    return nullptr;
}

DeviceCopy *DataTable::at_device_address(size_t address) {
    for (auto &[end, copy] : by_end)
        if (copy.host.holds_byte(address - copy.shift)) return &copy;
    return nullptr;
}

DeviceCopy &DataTable::insert(const Array &array, Extent host, const Site &site) {
    erase_freed(site);
    close_margins(*this, host, site);
    const std::vector<Room *> rooms = rooms_within(host);
    Room *const room = !rooms.empty() && rooms.front()->host.holds(host) ? rooms.front() : nullptr;
    const size_t device =
        room ? host.begin + room->shift : (size_t)allocate(Memory::device, host.size(), site, array.name);
    tables().have_had_data = true;
    unexposed.insert(host.end);
    insertions++, changes++;
    DeviceCopy &copy = by_end[host.end] = {host, device - host.begin, array.host};
    copy.allocation = allocation_of(array, host);
    copy.is_whole_block = copy.allocation && host.holds(*copy.allocation) && heap_block_holding(host);
    FreedMemory::of_process().watch(copy.base);
    copy.first_log_entry = FreedMemory::of_process().entries();
    if ((copy.room = room)) room->copies++;
    // A directive describes a struct as a row of bytes.
    if (array.element_bytes == 1 && array.rank) copy.pointers.record_bytes = array.dimensions[array.rank - 1].extent;
    return copy;
}

void DataTable::expose_all(const Site &site) {
    notice_freed();
    for (const size_t end : std::exchange(unexposed, {})) {
        DeviceCopy &copy = by_end.at(end);
        if (copy.is_host_freed) continue;
        copy.is_exposed = true;
        define_whole(copy, site, "data behind pointers");
    }
}

void DataTable::borrow(Extent host, size_t device) {
    erase_freed(no_site);
    close_margins(*this, host, no_site);
    changes++;
    DeviceCopy &copy = by_end[host.end] = {host, device - host.begin, host.begin};
    FreedMemory::of_process().watch(copy.base);
    tables().have_had_data = copy.is_lasting = copy.is_borrowed = true;
}

void DataTable::erase(DeviceCopy &copy) {
    forget_attachments(copy.host.shifted(copy.shift));
    unexposed.erase(copy.host.end);
    FreedMemory::of_process().end_watch(copy.base);
    changes++;
    if (!copy.room && !copy.is_borrowed) release((void *)(copy.host.begin + copy.shift));
    if (Room *const room = copy.room; room && --room->copies == 0) {
        room->give_back(room->host, no_site);
        release(room->memory);
        rooms_by_end.erase(size_t(room->host.end));
    }
    by_end.erase(size_t(copy.host.end));
}

void DataTable::clear() {
    freed.clear();
    while (!by_end.empty()) erase(by_end.begin()->second);
    declarations = 0;
}

bool DataTable::forget() {
    const auto is_counted = [](const auto &entry) { return !entry.second.is_lasting; };
    const bool was_counted_on = std::any_of(by_end.begin(), by_end.end(), is_counted);
    for (const auto &[end, copy] : by_end) {
        forget_attachments(copy.host.shifted(copy.shift));
        FreedMemory::of_process().end_watch(copy.base);
    }
    freed.clear();
    by_end.clear();
    rooms_by_end.clear();
    unexposed.clear();
    declarations = 0;
    return was_counted_on;
}

}  // namespace acc2cu
