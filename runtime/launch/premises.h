// Kernels work on copies of scalars, and take integers not to wrap. A launcher tests both before it maps any data.
#pragma once

#include "launcher.h"

namespace acc2cu {

// The memory of a host scalar.
struct HostScalar {
    template <class T> HostScalar(const T *address) : address((size_t)address), bytes(sizeof(T)) {}
    size_t address, bytes;
};

inline bool overlap(HostScalar a, HostScalar b) {
    return a.address < b.address + b.bytes && b.address < a.address + a.bytes;
}

// Whether the scalar is among the elements that the region may touch, or write, in one of the arrays.
bool is_touched_through(HostScalar scalar, const Site &site, Arrays arrays);
bool is_written_through(HostScalar scalar, const Site &site, Arrays arrays);

// Has the region's own code run on the host, on the values that the device holds. Returns false, for the launcher
// to return.
bool leave_to_host(const Site &site, const char *reason, Arrays arrays, std::initializer_list<HostScalar> scalars);
// For a region that has no such code.
[[noreturn]] bool cannot_run(const Site &site, const char *reason);

// Once the host has run a region, for this or for --verify.
void end_host_turn();

}  // namespace acc2cu
