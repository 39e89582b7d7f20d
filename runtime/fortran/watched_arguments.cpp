// Arguments that gfortran copies where the runtime cannot see it. Nothing tells where such a copy lies, so while its
// original is on the device, any array that is not there may be the copy, with stale values.
#include <algorithm>
#include <cstring>
#include <string>

#include "sections.h"

namespace acc2cu {

struct WatchedArgument {
    std::string name, file, procedure;
    int line;
    // Where its elements may lie, and how long a copy of them can be.
    Extent original = {0, ~size_t{0}};
    size_t most_bytes = ~size_t{0};
    WatchedArgument *earlier = nullptr;
};

// A packed copy whose end may go unseen. Its memory may then hold another array.
struct WatchedCopy {
    Extent memory;
    char first_bytes[256];
    bool has_been_missed;

    size_t compared() const { return min(sizeof first_bytes, memory.size()); }
    bool is_unchanged() const {
        return is_readable(memory.begin) && is_readable(memory.begin + compared() - 1) &&
               memcmp((const void *)memory.begin, first_bytes, compared()) == 0;
    }
};

struct ThreadWatches {
    WatchedArgument *latest;
    WatchedCopy copies[16];
    size_t copy_count;
};

[[noreturn]] static void fail_for_own_free() {
    fail(no_site,
         "a call passes a section with gaps of data that is on the device, and with this program's `free` its regions "
         "would get the host's values; give the dummy argument an assumed shape");
}

void check_watched_arguments(DataTable &table, Extent host) {
    // One that the callee has changed will be unpacked, and only that shows it to be alive.
    if (ThreadWatches &watches = one_per_thread<ThreadWatches>(); watches.copy_count)
        for (WatchedCopy &copy : watches.copies) {
            if (!copy.memory.size() || !copy.memory.holds(host)) continue;
            if (copy.is_unchanged()) fail_for_own_free();
            copy.has_been_missed = true;
        }
    // The search below comes back here.
    WatchedArgument *const latest = std::exchange(one_per_thread<ThreadWatches>().latest, nullptr);
    for (const WatchedArgument *argument = latest; argument; argument = argument->earlier)
        if (host.size() <= argument->most_bytes && !table.overlapping(argument->original).empty())
            fail({argument->file.c_str(), argument->procedure.c_str(), argument->line},
                 "gfortran passes a copy of '%s' here, so the callee's directives would miss its device copy; "
                 "assign it to a whole array in a region, and pass that",
                 argument->name.c_str());
    one_per_thread<ThreadWatches>().latest = latest;
}

void end_watch(WatchedArgument *argument) {
    WatchedArgument **link = &one_per_thread<ThreadWatches>().latest;
    while (*link && *link != argument) link = &(*link)->earlier;
    if (*link) *link = argument->earlier;
    delete argument;
}

void watch_copy(Extent memory) {
    ThreadWatches &watches = one_per_thread<ThreadWatches>();
    WatchedCopy &copy = watches.copies[watches.copy_count++ % std::size(watches.copies)] = {memory, {}, false};
    memcpy(copy.first_bytes, (const void *)memory.begin, copy.compared());
}

void end_watch_of_copy(const void *memory, bool is_unpacked) {
    if (ThreadWatches &watches = one_per_thread<ThreadWatches>(); watches.copy_count)
        for (WatchedCopy &copy : watches.copies) {
            if (copy.memory.begin != (size_t)memory) continue;
            if (is_unpacked && copy.has_been_missed) fail_for_own_free();
            copy = {};
        }
}

}  // namespace acc2cu

extern "C" void acc2cu_watch_layout(acc2cu::SectionLayout *layout, const char *name, const char *file,
                                    const char *procedure, int line) {
    auto *const argument = layout->watch = new acc2cu::WatchedArgument{name, file, procedure, line};
    argument->earlier = std::exchange(acc2cu::one_per_thread<acc2cu::ThreadWatches>().latest, argument);
    if (const acc2cu::ElementList list = acc2cu::take_listed_elements(); !list.addresses.empty()) {
        const auto [least, greatest] = std::minmax_element(list.addresses.begin(), list.addresses.end());
        argument->original = {*least, *greatest + list.element_bytes};
        argument->most_bytes = list.values.size();
    }
    if (!layout->rank) return;
    argument->original = {(size_t)layout->addresses[0], (size_t)layout->addresses[0] + layout->element_bytes};
    argument->most_bytes = layout->count() * layout->element_bytes;
    for (int d = 0; d < layout->rank; d++)
        (layout->step(d) < 0 ? argument->original.begin : argument->original.end) +=
            layout->step(d) * (layout->extents[d] - 1);
}
