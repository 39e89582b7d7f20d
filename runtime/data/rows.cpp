// Turns an array whose rows lie apart into one array for each row.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {
namespace {

// Calls `visit` with each value of the first `levels` subscripts that `table` concerns, the first varying fastest.
template <class Visit> void for_each_pointer(const Array &table, int levels, Visit visit) {
    if (!table.host || table.touched.empty) return;
    long at[max_rank];
    for (int d = 0; d < levels; d++) at[d] = table.touched.ranges[d].first;
    for (int carried = 0; carried < levels;) {
        visit(at);
        for (carried = 0; carried < levels && ++at[carried] > table.touched.ranges[carried].last; carried++)
            at[carried] = table.touched.ranges[carried].first;
    }
}

Box inner_part(const Box &box, const Array &table, const long *at) {
    Box inner;
    for (int d = 0; d < table.outer_rank; d++)
        if (box.empty || at[d] < box.ranges[d].first || at[d] > box.ranges[d].last) return inner;
    inner.add(box.ranges + table.outer_rank, table.rank - table.outer_rank);
    return inner;
}

// A pointer's value, and its own address.
struct Followed {
    size_t address, holder;
};

Followed follow(const Array &table, int levels, const long *at) {
    Followed found = {table.host, table.holder};
    for (int d = 0; d < levels; d++) {
        if (!found.address) return {0, 0};
        found.holder = found.address + at[d] * table.dimensions[d].stride;
        found.address = *(size_t *)found.holder;
    }
    return found;
}

Array row_behind_pointers(const Array &table, const long *at) {
    const auto [address, holder] = follow(table, table.outer_rank, at);
    Array row(table.name, table.motion, (void *)address, table.element_bytes, table.dimensions + table.outer_rank,
              table.rank - table.outer_rank);
    row.holder = holder;
    row.is_unbounded = table.is_unbounded;
    row.is_copied_out_later = table.is_copied_out_later;
    row.may_pass_section = table.may_pass_section;
    row.writes_past_section = table.writes_past_section;
    row.guessed_dimension = table.guessed_dimension < 0 ? -1 : 0;
    if (!address) return row;
    row.written = inner_part(table.written, table, at);
    row.needed = inner_part(table.needed, table, at);
    if (table.is_unbounded) return row;
    row.touched = inner_part(table.touched, table, at);
    row.certain = inner_part(table.certain, table, at);
    return row;
}

// An entry holds the row's address, whether it is contiguous, and each dimension's lower bound and extent.
Array listed_row(const Array &table, const long *at, const Site &site) {
    const int rank = table.rank - table.outer_rank;
    long number = 0;
    for (int d = 0; d < table.outer_rank; d++)
        number += (at[d] - table.dimensions[d].lower) * table.dimensions[d].stride;
    const long *entry = (const long *)table.host + number * (2 + 2 * rank);
    if (entry[0] && !entry[1])
        fail(site, "a row of '%s' points at a section with gaps; copy it to a plain array", table.name);
    Dimension dimensions[max_rank];
    Range whole[max_rank];
    for (int d = 0; d < rank; d++) {
        dimensions[d] = {entry[2 + 2 * d], entry[3 + 2 * d],
                         d ? dimensions[d - 1].stride * dimensions[d - 1].extent : 1};
        whole[d] = {dimensions[d].lower, dimensions[d].lower + dimensions[d].extent - 1};
    }
    Array row(table.name, table.motion, (void *)entry[0], table.element_bytes, dimensions, rank);
    if (entry[0]) row.touched.add(whole, rank);
    row.needed = row.touched;
    if (!table.written.empty) row.written = row.touched;
    return row;
}

// Without bounds of its own, a table reaches as far as a directive has put it on the device.
void bound_by_device_copy(Array &table, const Site &site) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    const DeviceCopy *copy = table.outer_rank == 1 ? data_table().behind(table.host) : nullptr;
    if (!copy)
        fail(site, "the rows of '%s' are not on the device; name them in a clause, as in copy(%s[0:n][0:m])",
             table.name, table.name);
    const long stride = table.dimensions[0].stride;
    table.touched.empty = false;
    table.touched.ranges[0] = {-floor_div(table.host - copy->host.begin, stride),
                               floor_div(copy->host.end - 1 - table.host, stride)};
}

}  // namespace

std::vector<Array> rows_of(Array &table, const Site &site) {
    if (table.host && table.is_unbounded) bound_by_device_copy(table, site);
    std::vector<Array> rows;
    for_each_pointer(table, table.outer_rank, [&](const long *at) {
        rows.push_back(table.has_listed_rows ? listed_row(table, at, site) : row_behind_pointers(table, at));
        rows.back().is_row = true;
    });
    return rows;
}

std::vector<Array> pointers_of(const Array &table, Motion motion) {
    std::vector<Array> tables;
    const auto add = [&](int level, const long *at) {
        const auto [address, holder] = follow(table, level, at);
        const Dimension bytes = {0, unknown_extent, 1};
        Array &pointers = tables.emplace_back(table.name, motion, (void *)address, 1, &bytes, 1);
        pointers.holder = holder;
        pointers.is_row = level > 0;
        const Range rows = table.touched.ranges[level];
        const long stride = table.dimensions[level].stride;
        if (!table.touched.empty)
            pointers.may_read({{rows.first * stride, rows.last * stride + (long)sizeof(void *) - 1}});
    };
    add(0, nullptr);
    for (int level = 1; level < table.outer_rank && !table.has_listed_rows; level++)
        for_each_pointer(table, level, [&](const long *at) { add(level, at); });
    return tables;
}

void RowTable::list(Array &array) {
    const int inner = array.rank - array.outer_rank;
    for (const Array &row : rows) {
        entries.push_back(row.origin + row.device_shift);
        for (int d = 0; d < inner; d++) entries.push_back(row.dimensions[d].stride);
        if (row.begin < row.end) extents.push_back({row.begin, row.end});
    }
    std::sort(extents.begin(), extents.end(), [](Extent a, Extent b) { return a.begin < b.begin; });
    long step = 1 + inner;
    array.first_entry = 0;
    for (int d = 0; d < array.outer_rank && !rows.empty(); d++) {
        const Range range = array.touched.ranges[d];
        array.dimensions[d].stride = step;
        array.first_entry += range.first * step;
        step *= range.last - range.first + 1;
    }
    array.row_table = this;
    array.host_entries = entries.data();
}

}  // namespace acc2cu
