// The data that directives have put on the device.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "attachments.h"
#include "byte_sets.h"
#include "margins.h"

namespace acc2cu {

// table.cpp

// The host addresses of the pointers in some records, which each hold one at every offset.
struct PointerSlots {
    Runs records;
    size_t record_bytes;
    std::vector<size_t> offsets;

    template <class Visit> void each(Visit visit) const {
        records.each([&](Extent run) {
            for (size_t record = run.begin; record < run.end; record += record_bytes)
                for (const size_t offset : offsets) visit(record + offset);
        });
    }
};

// See held_pointers.cpp.
struct CopyPointers {
    // Of the structs that a directive has put there, or 0.
    size_t record_bytes = 0;
    // By their own addresses on the device.
    std::map<size_t, PointerSlot> leading_here = {};
    // Those that kernels use. Strays lead to something else than a device copy.
    std::vector<PointerSlots> slots = {};
    // Some pointer in device data has been made to lead here.
    bool is_target = false;
    bool are_translated = false, are_stored = false, has_strays = false;
    // The table's, when they were translated.
    size_t insertions = 0;
};

struct DeviceCopy {
    Extent host;
    size_t shift;
    // The pointer that a section was taken from. It may lie before the section.
    size_t base;
    long structured_references = 0, dynamic_references = 0;
    // The structured ones of `present` clauses, which only rely on another's.
    long present_references = 0;
    // No count ends it. Borrowed memory is the program's to free.
    bool is_lasting = false, is_borrowed = false;
    // Code that --verify cannot repeat on the host may change it, or keep its address.
    bool is_exposed = false;

    // See contents.cpp.
    Remainder undefined = {}, unwritten_gaps = {};
    bool is_filled_on_demand = false;
    std::vector<Extent> written_gaps = {};
    // Their bytes, one gap after another.
    std::vector<char> gaps_before = {};

    CopyPointers pointers = {};

    // The block of the heap or the declared array that it is a section of, where that is known.
    std::optional<Extent> allocation = {};
    // It is all of a block of the heap, so no valid subscript leaves it.
    bool is_whole_block = false;
    // Null if it has device memory to itself.
    Room *room = nullptr;

    // See freed_memory.h. Entries from this one on are later than the copy.
    size_t first_log_entry = 0;
    // No search finds it any more.
    bool is_host_freed = false;

    // Regions then have nothing to tell it.
    bool is_settled() const { return undefined.is_empty() && unwritten_gaps.is_empty(); }
};

// The data that directives have put on the device. Its users hold `mutex`.
class DataTable {
public:
    std::mutex mutex;

    // For an array of a directive.
    std::vector<DeviceCopy *> overlapping(Extent host);
    // The same for any bytes.
    std::vector<DeviceCopy *> within(Extent host);
    std::vector<Room *> rooms_within(Extent host);
    Room &replace_rooms(Extent host, size_t shift, void *memory);
    DeviceCopy *holding(Extent host);
    // The copy that a pointer refers to, where nothing tells which elements are meant.
    DeviceCopy *behind(size_t pointer);
    DeviceCopy &insert(const Array &array, Extent host, const Site &site);
    DeviceCopy *at_device_address(size_t address);
    template <class Visit> void each(Visit visit) {
        notice_freed();
        for (auto &[end, copy] : by_end)
            if (!copy.is_host_freed) visit(copy);
    }
    // Before a kernel that may reach any copy through a pointer.
    void expose_all(const Site &site);
    void borrow(Extent host, size_t device);
    void erase(DeviceCopy &copy);
    // Erases the copies whose host memory has been freed.
    void erase_freed(const Site &site);
    void clear();
    bool is_empty() const { return by_end.empty(); }
    // Returns whether a directive still counted on any of it.
    bool forget();

    // How many of the program's declared variables it has got.
    size_t declarations = 0;
    size_t insertions = 0;
    // How many copies have begun or ended.
    size_t changes = 0;
    std::optional<size_t> changes_when_widened;
    bool has_stored_pointers = false;
    std::thread::id first_user;
    std::atomic<bool> is_shared_by_threads = false;

private:
    void notice_freed();

    size_t next_log_entry = 0;
    std::vector<DeviceCopy *> freed;
    std::map<size_t, DeviceCopy> by_end;
    std::map<size_t, Room> rooms_by_end;
    // The ends of those that `expose_all` has yet to see.
    std::set<size_t> unexposed;
};
// Of the current device.
DataTable &data_table();
bool has_device_copies();
bool is_present(Extent host);
// A quick test, which stays true once it is.
bool may_have_device_copies();
void forget_data_table(int device);

// contents.cpp. Callers hold the table's mutex.

// For each clause of the directive that makes the copy.
void note_clause(DeviceCopy &copy, const Array &array, bool is_first);
// Before a region uses those arrays, which lie in the copy at least in part.
void prepare_for(DeviceCopy &copy, const std::vector<const Array *> &arrays, const Site &site);
// Before code that may do anything with it.
void define_whole(DeviceCopy &copy, const Site &site, const char *name);
void prepare_update(DeviceCopy &copy, const Runs &runs, cudaMemcpyKind direction, const Site &site, const char *name);
// At the copy's end.
void copy_back(DeviceCopy &copy, const Runs &section, const Site &site, const char *name);

// directives.cpp

void *device_address(const Site &site, const char *name, const void *host, bool if_present);

}  // namespace acc2cu
