// Works with sets of host bytes.
#include <algorithm>

#include "../internal.h"

namespace acc2cu {

Runs::Runs(const Array &array, const Box &box) : begin(acc2cu::hull(array, box).begin), width(array.element_bytes) {
    for (int d = 0; d < array.rank; d++) {
        const size_t count = box.ranges[d].last - box.ranges[d].first + 1;
        const size_t pitch = abs(array.dimensions[d].stride) * array.element_bytes;
        if (count > 1 && pitch == width && repeats.empty())
            width *= count;
        else if (count > 1 && pitch)
            repeats.push_back({count, pitch});
    }
    std::sort(repeats.begin(), repeats.end(), [](Repeat a, Repeat b) { return a.pitch < b.pitch; });
    close_up();
}

void Runs::close_up() {
    for (; !repeats.empty() && repeats.front().pitch == width; repeats.erase(repeats.begin()))
        width *= repeats.front().count;
}

size_t Runs::count() const {
    size_t runs = 1;
    for (const Repeat repeat : repeats) runs *= repeat.count;
    return runs;
}

Extent Runs::hull() const {
    size_t end = begin + width;
    for (const Repeat repeat : repeats) end += (repeat.count - 1) * repeat.pitch;
    return {begin, end};
}

bool Runs::holds(Runs other) const {
    if (other.begin < begin) return false;
    other.begin -= begin;
    for (auto own = repeats.rbegin(); own != repeats.rend(); ++own) {
        size_t last = other.begin / own->pitch;
        other.begin %= own->pitch;
        for (Repeat &its : other.repeats) {
            last += (its.count - 1) * (its.pitch / own->pitch);
            its.pitch %= own->pitch;
        }
        if (last >= own->count) return false;
    }
    return other.hull().end <= width;
}

bool Runs::join(const Runs &next) {
    if (next.begin != begin + width || next.repeats != repeats) return false;
    width += next.width;
    close_up();
    return true;
}

bool Remainder::is_known_to_lack(const Runs &runs) const {
    const Extent hull = runs.hull();
    const auto first = begin_by_end.upper_bound(hull.begin);
    return first == begin_by_end.end() || first->second >= hull.end ||
           std::any_of(removed.begin(), removed.end(), [&](const Runs &earlier) { return earlier.holds(runs); });
}

void Remainder::cut(const Runs &runs, std::vector<Extent> *parts) {
    runs.each([&](Extent run) {
        for (auto at = begin_by_end.upper_bound(run.begin); at != begin_by_end.end() && at->second < run.end;) {
            const Extent old = {at->second, at->first};
            if (parts) parts->push_back(old.within(run));
            if (old.begin < run.begin) begin_by_end.emplace_hint(at, run.begin, old.begin);
            if (run.end < old.end)
                at->second = run.end;
            else
                at = begin_by_end.erase(at);
        }
    });
}

void Remainder::cut_listed() {
    while (cut_count < removed.size()) cut(removed[cut_count++], nullptr);
}

void Remainder::remove(const Runs &runs) {
    constexpr size_t most_listed = 32;
    if (is_known_to_lack(runs)) return;
    if (runs.repeats.empty()) return cut(runs, nullptr);
    if (removed.size() == most_listed) {
        cut_listed();
        removed.erase(removed.begin());
        cut_count--;
    }
    removed.push_back(runs);
}

std::vector<Extent> Remainder::take(const Runs &runs) {
    std::vector<Extent> parts;
    if (is_known_to_lack(runs)) return parts;
    cut_listed();
    if (!runs.repeats.empty()) remove(runs);
    cut_count = removed.size();
    cut(runs, &parts);
    return parts;
}

}  // namespace acc2cu
