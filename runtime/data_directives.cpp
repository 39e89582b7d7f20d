// data, enter data, exit data and update, with OpenACC's two reference counts.
#include <algorithm>

#include "internal.h"

namespace acc2cu {

namespace {

using References = long DeviceCopy::*;

struct OpenConstruct {
    Site site;
    std::vector<Array> arrays;
};
thread_local std::vector<OpenConstruct> open_constructs;

bool names_nothing(const Array &array) { return !array.host || (array.touched.empty && !array.is_unbounded); }

// Null if none of the array is on the device.
DeviceCopy *find_copy(const Array &array, const Site &site) {
    if (array.is_unbounded) return data_table().behind(array.host);
    const Extent host = hull(array, array.touched);
    if (DeviceCopy *copy = data_table().holding(host)) return copy;
    const std::vector<DeviceCopy *> parts = data_table().overlapping(host);
    if (parts.empty()) return nullptr;
    if (array.motion == present || array.motion == remove) return parts.front();
    fail(site, "only a part of '%s' is on the device; name the same section here as where it was put there", array.name);
}

void acquire(Arrays arrays, References references, const Site &site) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    // Two clauses may name the same memory, and either may be the one that copies.
    std::vector<DeviceCopy *> created;
    for (Array *array : arrays) {
        if (names_nothing(*array)) continue;
        const Extent host = hull(*array, array->touched);
        DeviceCopy *copy = find_copy(*array, site);
        if (!copy && (array->motion == present || array->is_unbounded)) fail_absent(site, *array);
        if (!copy) created.push_back(copy = &data_table().insert(*array, host, site));
        ++(copy->*references);
        const bool is_new = std::find(created.begin(), created.end(), copy) != created.end();
        if (is_new && (array->motion == acc2cu::copy || array->motion == copyin))
            transfer(cudaMemcpyHostToDevice, host, copy->shift, site, array->name);
    }
}

void let_go(const std::vector<Array> &arrays, References references, bool finalize, const Site &site) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    std::vector<std::pair<const Array *, DeviceCopy *>> held;
    for (const Array &array : arrays) {
        DeviceCopy *copy = names_nothing(array) ? nullptr : find_copy(array, site);
        if (!copy || copy->*references == 0) continue;
        copy->*references = finalize ? 0 : copy->*references - 1;
        held.emplace_back(&array, copy);
    }
    std::vector<DeviceCopy *> unused;
    for (const auto &[array, copy] : held) {
        if (copy->structured_references || copy->dynamic_references) continue;
        if (std::find(unused.begin(), unused.end(), copy) == unused.end()) unused.push_back(copy);
        if (array->motion != acc2cu::copy && array->motion != copyout) continue;
        if (array->is_unbounded)
            transfer(cudaMemcpyDeviceToHost, copy->host, copy->shift, site, array->name);
        else
            transfer(cudaMemcpyDeviceToHost, *array, array->touched, copy->shift, site);
    }
    for (DeviceCopy *copy : unused) data_table().erase(*copy);
}

std::vector<Array> copies_of(Arrays arrays) {
    std::vector<Array> copies;
    for (const Array *array : arrays) copies.push_back(*array);
    return copies;
}

}  // namespace

void data_begin(const Site &site, Arrays arrays) {
    acquire(arrays, &DeviceCopy::structured_references, site);
    open_constructs.push_back({site, copies_of(arrays)});
}

void data_end() {
    const OpenConstruct &construct = open_constructs.back();
    let_go(construct.arrays, &DeviceCopy::structured_references, false, construct.site);
    open_constructs.pop_back();
}

void enter_data(const Site &site, Arrays arrays) { acquire(arrays, &DeviceCopy::dynamic_references, site); }

void exit_data(const Site &site, Arrays arrays, bool finalize) {
    let_go(copies_of(arrays), &DeviceCopy::dynamic_references, finalize, site);
}

void update(const Site &site, Arrays arrays, bool if_present) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    for (const Array *array : arrays) {
        if (names_nothing(*array)) continue;
        const DeviceCopy *copy = find_copy(*array, site);
        if (!copy && if_present) continue;
        if (!copy) fail_absent(site, *array);
        const cudaMemcpyKind direction = array->motion == update_host ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
        if (array->is_unbounded)
            transfer(direction, copy->host, copy->shift, site, array->name);
        else
            transfer(direction, *array, array->touched, copy->shift, site);
    }
}

}  // namespace acc2cu

// The cleanup of the variable that marks a data construct in C. It runs however the block is left.
extern "C" void acc2cu_data_end(int *) { acc2cu::data_end(); }
