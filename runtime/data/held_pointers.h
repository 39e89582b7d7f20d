// Pointers that lie in device data, and that no clause attaches: those that the host has left there, and those that
// kernels store. Each side sees an address of its own memory.
#pragma once

#include "mapping.h"

namespace acc2cu {

// What one run of a region does with such pointers.
class HeldPointers {
public:
    HeldPointers(const std::vector<Staging> &stagings, const Site &site) : stagings(stagings), site(site) {}

    // Each element of the mapped array has pointers at those offsets.
    void add(const Array &array, Offsets offsets);
    // So has each struct of that size in any device copy.
    void add(size_t struct_bytes, Offsets offsets);
    // Before the first kernel.
    void send(bool are_changed_by_kernels);
    // Once the kernels have ended, and before the stagings do.
    void take_back();

private:
    struct Staged {
        const Staging *staging;
        PointerSlots slots;
    };

    void add(DeviceCopy &copy, const PointerSlots &slots);

    const std::vector<Staging> &stagings;
    const Site &site;
    std::vector<Staged> staged;
    std::set<DeviceCopy *> copies;
    bool may_lead_into_stagings = false;
};

// Callers of these two hold the table's mutex.

// Learns what kernels have stored, before device copies are copied or freed.
void read_stored_pointers(DataTable &table, const Site &site);
// Those of the pointers that still lead into a freed copy, which lay at `shift`, get their host addresses again.
void withdraw_pointers(DataTable &table, const std::vector<PointerSlot> &slots, size_t shift, const Site &site);

}  // namespace acc2cu
