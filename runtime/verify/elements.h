// The elements of a variable, for --verify to copy, compare and name.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>

#include "../data/attachments.h"
#include "../internal.h"
#include "verifier.h"

namespace acc2cu::verify {

// It is no transfer of the program's. Attached pointers arrive with the host's values.
inline void read_device(char *to, Extent device, const Site &site, const char *name) {
    std::vector<Attachment> pointers = attachments_within(device);
    for (Attachment &pointer : pointers) pointer.host_value = pointer.slot.host_value();
    check(cudaMemcpy(to, (void *)device.begin, device.size(), cudaMemcpyDefault), site, "verifying", name);
    for (const Attachment &pointer : pointers)
        memcpy(to + (pointer.slot.device - device.begin), &pointer.host_value, sizeof(size_t));
}

// Values without gaps, in the order of `Elements::each`.
using Values = std::vector<char>;

struct Elements {
    Array array;
    Box box;
    NumberType type;
    bool is_fortran;

    // Calls `visit(address, offset among the Values)` in the order of memory.
    template <class Visit> void each(Visit visit) const {
        size_t offset = 0;
        const auto within = [&](size_t address) {
            if (array.rank && (address < array.begin || address + array.element_bytes > array.end)) return;
            visit(address, offset);
            offset += array.element_bytes;
        };
        const std::vector<int> order = dimensions_outwards();
        if (array.is_unbounded && !order.empty()) {
            const size_t step = max(1L, abs(array.dimensions[order[0]].stride)) * array.element_bytes;
            const long first = -floor_div(array.host - array.begin, step);
            for (size_t address = array.host + first * step; address < array.end; address += step) within(address);
        } else if (!box.empty) {
            walk(order, order.size(), array.origin, within);
        }
    }

    Values on_host() const { return gathered(0); }

    Values on_device(const Site &site) const {
        Values all(array.end - array.begin);
        if (all.empty()) return all;
        read_device(all.data(), Extent{array.begin, array.end}.shifted(array.device_shift), site, array.name);
        return gathered((size_t)all.data() - array.begin);
    }

    bool are_same(const char *a, const char *b) const { return !memcmp(a, b, array.element_bytes); }

    std::complex<long double> number(const char *value) const {
        const size_t bytes = array.element_bytes / type.parts;
        return {part(value, bytes), type.parts == 2 ? part(value + bytes, bytes) : 0};
    }

    double epsilon() const { return !type.is_real ? 0 : array.element_bytes / type.parts == 4 ? 0x1p-24 : 0x1p-53; }

    std::string spelled(const char *value) const {
        const std::complex<long double> both = number(value);
        const int digits = !type.is_real ? 20 : array.element_bytes / type.parts == 4 ? 9 : 17;
        char text[80];
        if (type.parts == 2)
            snprintf(text, sizeof text, "(%.*Lg, %.*Lg)", digits, both.real(), digits, both.imag());
        else
            snprintf(text, sizeof text, "%.*Lg", digits, both.real());
        return text;
    }

    std::string name_at(size_t address) const {
        const std::vector<int> order = dimensions_outwards();
        long rest = floor_div(address - array.host, array.element_bytes), subscripts[max_rank] = {};
        for (const int d : order)
            if (const Dimension &dimension = array.dimensions[d]; dimension.stride < 0)
                rest -= (dimension.extent - 1) * dimension.stride;
        for (auto d = order.rbegin(); d != order.rend(); ++d) {
            const Dimension &dimension = array.dimensions[*d];
            const long steps = dimension.stride ? floor_div(rest, abs(dimension.stride)) : 0;
            rest -= steps * abs(dimension.stride);
            subscripts[*d] = dimension.lower + (dimension.stride < 0 ? dimension.extent - 1 - steps : steps);
        }
        std::string text = std::string(array.is_row ? "a row of " : "") + array.name;
        for (int d = 0; d < array.rank; d++) {
            const std::string subscript = std::to_string(subscripts[d]);
            text +=
                !is_fortran ? "[" + subscript + "]" : (d ? "," : "(") + subscript + (d + 1 == array.rank ? ")" : "");
        }
        return text;
    }

private:
    std::vector<int> dimensions_outwards() const {
        std::vector<int> order(array.rank);
        for (int d = 0; d < array.rank; d++) order[d] = d;
        const auto length = [&](int d) { return abs(array.dimensions[d].stride); };
        std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return length(a) < length(b); });
        return order;
    }

    template <class Visit> void walk(const std::vector<int> &order, size_t left, size_t address, Visit &visit) const {
        if (!left) return visit(address);
        const int d = order[left - 1];
        for (long at = box.ranges[d].first; at <= box.ranges[d].last; at++)
            walk(order, left - 1, address + at * array.dimensions[d].stride * array.element_bytes, visit);
    }

    Values gathered(size_t shift) const {
        Values values;
        each([&](size_t address, size_t) {
            values.insert(values.end(), (char *)(address + shift), (char *)(address + shift) + array.element_bytes);
        });
        return values;
    }

    template <class T> static long double read(const char *bytes) {
        T value;
        memcpy(&value, bytes, sizeof value);
        return value;
    }

    long double part(const char *value, size_t bytes) const {
        if (type.is_real) return bytes == 4 ? read<float>(value) : read<double>(value);
        switch (bytes) {
        case 1: return type.is_signed ? read<signed char>(value) : read<unsigned char>(value);
        case 2: return type.is_signed ? read<short>(value) : read<unsigned short>(value);
        case 4: return type.is_signed ? read<int>(value) : read<unsigned>(value);
        default: return type.is_signed ? read<long>(value) : read<unsigned long>(value);
        }
    }
};

// stale.cpp

// What the host would hold without --verify.
Values without_verifying(const Elements &elements);
// The host holds a region's results, where without --verify it would hold `real`.
void note_stale(const Site &site, const Elements &elements, const Values &real,
                const std::function<bool(size_t)> &is_own);
// The host's accesses are not checked while this is above zero.
extern std::atomic<int> regions_on_host;

}  // namespace acc2cu::verify
