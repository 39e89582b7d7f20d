// Device memory around a section, for accesses that may leave it and that no kernel checks.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "byte_sets.h"

namespace acc2cu {

class DataTable;
struct DeviceCopy;

// One block of device memory for some copies and for the host's bytes between and around them: their margins.
class Room {
public:
    Room(Extent host, size_t shift, void *memory) : host(host), shift(shift), memory(memory) {}

    // Gives the margins the host's values, unless they have them already.
    void fill(DataTable &table, bool may_be_written, const Site &site, const char *name);
    // The host gets what kernels have changed in those margins, which then hold nothing.
    void give_back(Extent part, const Site &site);
    size_t filled_bytes() const;
    // Whether a copy that lies elsewhere on the device stands for some of those bytes.
    bool has_strangers(DataTable &table, Extent part) const;

    const Extent host;
    const size_t shift;
    void *const memory;
    size_t copies = 0;

private:
    std::vector<Extent> filled;
    // What the margins got, at their offsets in the room.
    std::unique_ptr<char[]> before;
    // The table's count, when they were filled.
    std::optional<size_t> changes;
    // Of the last array through which a kernel may have written them.
    const char *writer = nullptr;
    Site writer_site = {};
};

// Users of what follows hold the table's mutex.

// Gives copies the margins that one run of a region needs, before its arrays are mapped.
class Widening {
public:
    Widening(DataTable &table, const Site &site) : table(table), site(site) {}
    Widening(const Widening &) = delete;
    ~Widening();

    void widen_for(Array &array);
    // For a kernel that may reach any copy through a pointer.
    void widen_all();

private:
    void widen_to_bounds(Array &array, bool may_be_written);
    void widen_to_allocation(Array &array, bool may_be_written);
    bool widen(DeviceCopy &copy, Extent wanted, bool may_be_written, const char *name);
    Room *make_room(const DeviceCopy &main, Extent wanted, const char *name);
    bool is_worth_filling(Extent whole, Extent section);
    void move_attachments() const;

    DataTable &table;
    const Site &site;
    // Of the copies that have moved.
    std::map<const DeviceCopy *, size_t> old_shifts;
    std::vector<void *> old_memory;
    // The rows of one allocation each ask for all of it.
    Extent refused = {0, 0}, counted = {0, 0};
    size_t present_bytes = 0;
};

// Before the host's bytes there are used in place of the device's.
void close_margins(DataTable &table, Extent host, const Site &site);
// An `update` of all of a copy also concerns its margins.
void update_margins(DataTable &table, const DeviceCopy &copy, Extent updated, const Site &site);

}  // namespace acc2cu
