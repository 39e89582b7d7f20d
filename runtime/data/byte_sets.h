// Sets of host bytes: regular ones, as a section of an array makes, and arbitrary ones.
#pragma once

#include <map>
#include <vector>

#include "arrays.h"

namespace acc2cu {

struct Extent {
    size_t begin, end;

    size_t size() const { return end - begin; }
    bool holds(Extent other) const { return begin <= other.begin && other.end <= end; }
    bool holds_byte(size_t address) const { return begin <= address && address < end; }
    Extent shifted(size_t shift) const { return {begin + shift, end + shift}; }
    // It ends before it begins if they are apart.
    Extent within(Extent other) const { return {max(begin, other.begin), min(end, other.end)}; }
};

// `count` times, each `pitch` bytes after the one before.
struct Repeat {
    size_t count, pitch;

    bool operator==(Repeat other) const { return count == other.count && pitch == other.pitch; }
};

// Equally long runs of bytes at regular distances.
struct Runs {
    Runs(Extent bytes) : begin(bytes.begin), width(bytes.size()) {}
    // The box must not be empty.
    Runs(const Array &array, const Box &box);

    size_t count() const;
    Extent hull() const;
    // It may overlook that it does.
    bool holds(Runs other) const;
    // Takes in runs that start where its own end, as the next member of an array of structures does.
    bool join(const Runs &next);

    template <class Visit> void each(Visit visit) const {
        for (size_t run = 0, runs = count(); run < runs; run++) {
            size_t start = begin, rest = run;
            for (const Repeat repeat : repeats) {
                start += rest % repeat.count * repeat.pitch;
                rest /= repeat.count;
            }
            visit(Extent{start, start + width});
        }
    }

    size_t begin, width;
    // The shortest pitch comes first.
    std::vector<Repeat> repeats;

private:
    void close_up();
};

// What is left of an extent when runs are taken out of it. The same ones tend to be taken again and again, and
// many sets are never looked at, so runs are only listed until a question needs more.
class Remainder {
public:
    Remainder() = default;
    explicit Remainder(Extent whole) : begin_by_end{{whole.end, whole.begin}} {}

    // It may overlook that it is.
    bool is_empty() const { return begin_by_end.empty(); }
    void remove(const Runs &runs);
    // Removes them, and returns the parts that it still had.
    std::vector<Extent> take(const Runs &runs);

private:
    bool is_known_to_lack(const Runs &runs) const;
    void cut(const Runs &runs, std::vector<Extent> *parts);
    void cut_listed();

    std::map<size_t, size_t> begin_by_end;
    // The latest that were removed. Those from `cut_count` on are still in the map.
    std::vector<Runs> removed;
    size_t cut_count = 0;
};

}  // namespace acc2cu
