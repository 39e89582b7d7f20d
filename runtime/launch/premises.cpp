// Finds scalars that arrays reach, and lends the device's data to the host for a region that must run there.
#include "premises.h"

#include <algorithm>
#include <cstring>

#include "../data/attachments.h"
#include "../data/held_pointers.h"
#include "../internal.h"
#include "../verify/verifier.h"

namespace acc2cu {
namespace {

std::vector<Array> in_rows(Arrays arrays, const Site &site) {
    std::vector<Array> all;
    for (Array *array : arrays) {
        const std::vector<Array> rows = array->outer_rank ? rows_of(*array, site) : std::vector<Array>{*array};
        all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
}

// An array without bounds reaches as far as the memory that the device has of it.
Extent extent_on_device(const Array &array) {
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    if (const DeviceCopy *copy = table.behind(array.host)) return copy->host;
    if (space_of((const void *)array.host) != Space::managed) return {0, 0};
    return {array.host, end_of_allocation((const void *)array.host)};
}

bool is_among(HostScalar scalar, const Array &array, const Box &box) {
    if (!array.host) return false;
    const Array alone("", present, (const void *)scalar.address, scalar.bytes, nullptr, 0);
    const Extent own = hull(alone, alone.touched);
    const Extent its = array.is_unbounded ? extent_on_device(array) : hull(array, box);
    if (own.end <= its.begin || its.end <= own.begin) return false;
    if (!array.is_unbounded) return !are_interleaved(alone, alone.touched, array, box);
    // Which member of a structure the array stands for is known without its length.
    Box any;
    any.empty = false;
    for (int d = 0; d < array.rank; d++) {
        const Dimension &dimension = array.dimensions[d];
        const long extent = dimension.extent == unknown_extent ? its.size() : dimension.extent;
        any.ranges[d] = {dimension.lower, dimension.lower + extent - 1};
    }
    return !are_interleaved(alone, alone.touched, array, any);
}

bool is_reached(HostScalar scalar, const Site &site, Arrays arrays, Box Array::*box) {
    // What pointers reach has no description.
    if (arrays.size() == 0) return is_linked(scalar.address);
    return std::any_of(arrays.begin(), arrays.end(), [&](Array *array) {
        if (!array->outer_rank) return is_among(scalar, *array, array->*box);
        const std::vector<Array> rows = rows_of(*array, site);
        return std::any_of(rows.begin(), rows.end(), [&](const Array &row) { return is_among(scalar, row, row.*box); });
    });
}

// Host memory that holds its device copy's values for a while.
struct Loan {
    Site site;
    Extent host;
    size_t shift;
    // What the host held before. Empty if that was the same.
    std::vector<char> own;
};

// A region on the host holds no other region, so there is one list for each thread.
thread_local std::vector<Loan> *loans;

Loan borrow(DeviceCopy &copy, const Site &site) {
    define_whole(copy, site, "the region's data");
    if (copy.room) close_margins(data_table(), copy.room->host, site);
    // --verify does not follow a region on the host.
    copy.is_exposed = true;
    verify::note_download(copy.host);
    std::vector<char> values(copy.host.size());
    const size_t buffer = (size_t)values.data();
    transfer(cudaMemcpyDeviceToHost, {buffer, buffer + values.size()}, copy.host.begin + copy.shift - buffer, site,
             "the region's data");
    // Constants may lie in memory that cannot be written.
    if (memcmp(values.data(), (char *)copy.host.begin, values.size()) == 0) values.clear();
    std::swap_ranges(values.begin(), values.end(), (char *)copy.host.begin);
    return {site, copy.host, copy.shift, std::move(values)};
}

}  // namespace

bool is_touched_through(HostScalar scalar, const Site &site, Arrays arrays) {
    return is_reached(scalar, site, arrays, &Array::touched);
}

bool is_written_through(HostScalar scalar, const Site &site, Arrays arrays) {
    return is_reached(scalar, site, arrays, &Array::written);
}

bool cannot_run(const Site &site, const char *reason) {
    fail(site, "the host cannot reach this region's data, and it cannot run on the device, because %s", reason);
}

bool leave_to_host(const Site &site, const char *reason, Arrays arrays, std::initializer_list<HostScalar> scalars) {
    const std::vector<Array> all = in_rows(arrays, site);
    for (const Array &array : all)
        if (array.host && space_of((const void *)array.host) == Space::device) cannot_run(site, reason);
    warn(site, "this region runs on the host, because %s", reason);
    wait(site, {});
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    read_stored_pointers(table, site);
    std::set<DeviceCopy *> copies;
    for (const Array &array : all) {
        const std::vector<DeviceCopy *> parts = table.overlapping(hull(array, array.touched));
        for (DeviceCopy *part : parts) {
            // That the region overwrites some of it may rest on the premise that has failed.
            define_whole(*part, site, array.name);
            prepare_for(*part, {&array}, site);
        }
        copies.insert(parts.begin(), parts.end());
        copies.insert(table.behind(array.host));
    }
    for (const HostScalar scalar : scalars)
        copies.insert(table.holding({scalar.address, scalar.address + scalar.bytes}));
    copies.erase(nullptr);
    // The host's code may follow their pointers.
    for (std::vector<DeviceCopy *> unseen(copies.begin(), copies.end()); !unseen.empty();) {
        const DeviceCopy &holder = *unseen.back();
        unseen.pop_back();
        for (const Attachment &pointer : attachments_within(holder.host.shifted(holder.shift)))
            if (DeviceCopy *target = table.behind(pointer.value_for_host()); target && copies.insert(target).second)
                unseen.push_back(target);
    }
    loans = new std::vector<Loan>;
    for (DeviceCopy *copy : copies) loans->push_back(borrow(*copy, site));
    return false;
}

void end_host_turn() {
    if (!loans) return compare_with_host();
    for (const Loan &loan : *loans) {
        transfer(cudaMemcpyHostToDevice, loan.host, loan.shift, loan.site, "the region's data");
        std::copy(loan.own.begin(), loan.own.end(), (char *)loan.host.begin);
    }
    delete std::exchange(loans, nullptr);
}

}  // namespace acc2cu

// For a region of C that only the host can run. Nothing tells which data it uses, so it is lent all.
extern "C" int acc2cu_lend_all(const char *file, const char *procedure, int line, int is_wanted) {
    using namespace acc2cu;
    if (!is_wanted || !offloading() || !has_device_copies()) return 1;
    const Site site = {file, procedure, line};
    wait(site, {});
    DataTable &table = data_table();
    std::lock_guard<std::mutex> lock(table.mutex);
    read_stored_pointers(table, site);
    loans = new std::vector<Loan>;
    table.each([&](DeviceCopy &copy) { loans->push_back(borrow(copy, site)); });
    return 1;
}

// The cleanup of the variable that holds that result.
extern "C" void acc2cu_take_all_back(int *) {
    if (acc2cu::loans) acc2cu::end_host_turn();
}

// The condition of a loop around a region's code in C. It holds once, and ends the turn when it is asked again.
extern "C" int acc2cu_host_turn() {
    static thread_local bool is_running = false;
    if (is_running) acc2cu::end_host_turn();
    return is_running = !is_running;
}
