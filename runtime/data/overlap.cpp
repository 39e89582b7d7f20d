// Tests whether the arrays of a running region share memory.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {

bool overlap(const Array &a, const Array &b) {
    if (!a.row_table && !b.row_table)
        return a.begin < b.end && b.begin < a.end &&
               (a.is_unbounded || b.is_unbounded || !are_interleaved(a, a.touched, b, b.touched));
    if (&a == &b) {
        const std::vector<Extent> &rows = a.row_table->extents;
        return std::adjacent_find(rows.begin(), rows.end(), [](Extent x, Extent y) { return y.begin < x.end; }) !=
               rows.end();
    }
    const auto extents = [](const Array &array) {
        return array.row_table ? array.row_table->extents : std::vector<Extent>{{array.begin, array.end}};
    };
    const std::vector<Extent> first = extents(a), second = extents(b);
    for (auto x = first.begin(), y = second.begin(); x != first.end() && y != second.end();
         ++(x->end <= y->end ? x : y))
        if (x->begin < y->end && y->begin < x->end) return true;
    return false;
}

bool any_overlap(Arrays written, Arrays others) {
    struct Entry {
        Extent hull;
        const Array *array;
        bool is_written;
    };
    std::vector<Entry> entries;
    for (const Arrays *list : {&written, &others})
        for (const Array *array : *list) {
            Extent hull = {array->begin, array->end};
            if (array->row_table && !array->row_table->extents.empty()) {
                hull = array->row_table->extents.front();
                for (const Extent row : array->row_table->extents) hull.end = max(hull.end, row.end);
            }
            entries.push_back({hull, array, list == &written});
        }
    std::sort(entries.begin(), entries.end(),
              [](const Entry &a, const Entry &b) { return a.hull.begin < b.hull.begin; });
    for (auto a = entries.begin(); a != entries.end(); ++a)
        for (auto b = a + 1; b != entries.end() && b->hull.begin < a->hull.end; ++b)
            if ((a->is_written || b->is_written) && a->array != b->array && overlap(*a->array, *b->array)) return true;
    return false;
}

}  // namespace acc2cu
