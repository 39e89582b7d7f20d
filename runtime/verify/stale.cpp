// Catches the host reading a result that only the device would have without --verify.
//
// Host code is compiled with GCC's -fsanitize=thread, which puts a call before each access. Its object is linked
// with --wrap for those calls and for the library functions that read arrays, so no sanitizer takes part.
#include <unordered_map>

#include "elements.h"

namespace acc2cu::verify {

std::atomic<int> regions_on_host = 0;

namespace {

constexpr size_t page_bytes = 4096;

struct Page {
    // Of the writers, from 1. 0 where the host is up to date.
    unsigned short writer[page_bytes] = {};
    char real[page_bytes], serial[page_bytes];
    size_t stale_bytes = 0;
};

struct Writer {
    Site site;
    Elements elements;
};

struct Shadow {
    std::recursive_mutex mutex;
    std::unordered_map<size_t, Page> pages;
    std::vector<Writer> writers;
};

Shadow &shadow() {
    static Shadow &all = *new Shadow;
    return all;
}

// All stale bytes lie between them.
std::atomic<size_t> lowest = ~size_t(0), highest = 0;

// Calls `visit(page, place in it, address)` for each stale byte.
template <class Visit> void for_stale(Extent bytes, Visit visit) {
    if (bytes.end <= lowest || bytes.begin >= highest) return;
    std::lock_guard<std::recursive_mutex> lock(shadow().mutex);
    for (size_t start = bytes.begin, end; start < bytes.end; start = end) {
        end = min(bytes.end, (start / page_bytes + 1) * page_bytes);
        const auto page = shadow().pages.find(start / page_bytes);
        if (page == shadow().pages.end()) continue;
        for (size_t address = start; address < end; address++)
            if (page->second.writer[address % page_bytes]) visit(page->second, address % page_bytes, address);
        if (!page->second.stale_bytes) shadow().pages.erase(page);
    }
    if (shadow().pages.empty()) lowest = ~size_t(0), highest = 0;
}

// Calls `visit(writer, address, real bytes)` for each stale element among `bytes`. A store that was not seen,
// by a library say, has left other bytes than the region's.
template <class Visit> void for_stale_elements(Extent bytes, Visit visit) {
    size_t done = 0;
    std::vector<std::pair<unsigned, size_t>> found;
    for_stale(bytes, [&](Page &page, size_t at, size_t address) {
        const Array &array = shadow().writers[page.writer[at] - 1].elements.array;
        if (address < done) return;
        found.emplace_back(page.writer[at] - 1, address - modulo<long>(address - array.host, array.element_bytes));
        done = found.back().second + array.element_bytes;
    });
    for (const auto &[number, first] : found) {
        std::lock_guard<std::recursive_mutex> lock(shadow().mutex);
        const Writer &writer = shadow().writers[number];
        Values real;
        for_stale({first, first + writer.elements.array.element_bytes}, [&](Page &page, size_t at, size_t address) {
            if (page.serial[at] == *(const char *)address) real.push_back(page.real[at]);
        });
        if (real.size() == writer.elements.array.element_bytes) visit(writer, first, real);
    }
}

bool has_device_copy(size_t address) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    return data_table().holding({address, address + 1});
}

void note_read(const void *start, size_t bytes) {
    if ((size_t)start >= highest || regions_on_host) return;
    std::vector<std::tuple<Writer, size_t, Values>> found;
    for_stale_elements({(size_t)start, (size_t)start + bytes},
                       [&](const Writer &writer, size_t address, const Values &real) {
                           if (found.empty()) found.emplace_back(writer, address, real);
                       });
    for (const auto &[writer, address, real] : found) {
        const Elements &elements = writer.elements;
        const bool is_present = has_device_copy(address);
        // Memory that has been freed may come back as zeros.
        if (!is_present && elements.number((const char *)address) == 0.0L) return;
        regions_on_host++;
        fail(writer.site,
             "this region made %s %s on the device, but the host later reads its old value, %s: %s is missing",
             elements.name_at(address).c_str(), elements.spelled((const char *)address).c_str(),
             elements.spelled(real.data()).c_str(),
             is_present ? "an `update self`" : "a `copyout` or an `update self`");
    }
}

void note_write(const void *start, size_t bytes) {
    if (!regions_on_host) note_download({(size_t)start, (size_t)start + bytes});
}

}  // namespace

void note_download(Extent host) {
    for_stale(host, [](Page &page, size_t at, size_t) { page.writer[at] = 0, page.stale_bytes--; });
}

void correct_upload(Extent host, size_t shift, const Site &site) {
    Values sent;
    for_stale_elements(host, [&](const Writer &, size_t address, const Values &real) {
        if (sent.empty()) sent.assign((const char *)host.begin, (const char *)host.end);
        if (host.holds({address, address + real.size()})) memcpy(&sent[address - host.begin], real.data(), real.size());
    });
    if (sent.empty()) return;
    for (const Attachment &pointer : attachments_within(host.shifted(shift)))
        memcpy(&sent[pointer.slot.device - shift - host.begin], &pointer.device_value, sizeof(size_t));
    check(cudaMemcpy((void *)(host.begin + shift), sent.data(), sent.size(), cudaMemcpyHostToDevice), site,
          "verifying");
}

Values without_verifying(const Elements &elements) {
    Values values = elements.on_host();
    elements.each([&](size_t first, size_t offset) {
        for_stale({first, first + elements.array.element_bytes}, [&](Page &page, size_t at, size_t address) {
            if (page.serial[at] == *(const char *)address) values[offset + address - first] = page.real[at];
        });
    });
    return values;
}

void note_stale(const Site &site, const Elements &elements, const Values &real,
                const std::function<bool(size_t)> &is_own) {
    std::lock_guard<std::recursive_mutex> lock(shadow().mutex);
    std::vector<Writer> &writers = shadow().writers;
    const auto is_same = [&](const Writer &other) {
        return other.site.file == site.file && other.site.line == site.line &&
               other.elements.array.host == elements.array.host &&
               other.elements.array.element_bytes == elements.array.element_bytes;
    };
    const size_t number = std::find_if(writers.begin(), writers.end(), is_same) - writers.begin(),
                 bytes = elements.array.element_bytes;
    const bool has_room = number < 65535;
    if (has_room && number == writers.size()) writers.push_back({site, elements});
    elements.each([&](size_t first, size_t offset) {
        if (!is_own(offset)) return;
        if (!has_room || elements.are_same((const char *)first, &real[offset]))
            return note_download({first, first + bytes});
        for (size_t address = first; address < first + bytes; address++) {
            Page &page = shadow().pages[address / page_bytes];
            const size_t at = address % page_bytes;
            page.stale_bytes += !page.writer[at];
            page.writer[at] = number + 1, page.real[at] = real[offset + address - first],
            page.serial[at] = *(const char *)address;
        }
        lowest = min(lowest.load(), first), highest = max(highest.load(), first + bytes);
    });
}

void note_reads(const NativeArray &array, const char *first, int left) {
    if (!left) return note_read(first, array.element_bytes);
    const auto &outer = array.dimensions[left - 1];
    for (ptrdiff_t at = 0; at <= outer.upper - outer.lower; at++)
        note_reads(array, first + at * outer.stride * (ptrdiff_t)array.element_bytes, left - 1);
}

extern "C" {

void __wrap___tsan_init() {}
void __wrap___tsan_read_range(const void *address, size_t bytes) { note_read(address, bytes); }
void __wrap___tsan_write_range(const void *address, size_t bytes) { note_write(address, bytes); }
#define ACC2CU_HOST_HOOKS(bytes)                                                       \
    void __wrap___tsan_read##bytes(const void *address) { note_read(address, bytes); } \
    void __wrap___tsan_write##bytes(const void *address) { note_write(address, bytes); }
ACC2CU_HOST_HOOKS(1)
ACC2CU_HOST_HOOKS(2)
ACC2CU_HOST_HOOKS(4)
ACC2CU_HOST_HOOKS(8)
ACC2CU_HOST_HOOKS(16)

void *__wrap_memmove(void *to, const void *from, size_t bytes) {
    note_read(from, bytes);
    note_write(to, bytes);
    return memmove(to, from, bytes);
}
void *__wrap_memcpy(void *to, const void *from, size_t bytes) { return __wrap_memmove(to, from, bytes); }
void *__wrap_memset(void *to, int value, size_t bytes) { return note_write(to, bytes), memset(to, value, bytes); }
size_t __wrap_fwrite(const void *from, size_t size, size_t count, FILE *file) {
    return note_read(from, size * count), fwrite(from, size, count, file);
}

// Weak, since programs in C link no library that has them.
__attribute__((weak)) void _gfortran_transfer_array_write(void *, const NativeArray *, int, size_t);
#define ACC2CU_PRINT_HOOK(name, parts)                      \
    __attribute__((weak)) void name(void *, void *, int);   \
    void __wrap_##name(void *unit, void *value, int kind) { \
        note_read(value, (size_t)(parts) * kind);           \
        name(unit, value, kind);                            \
    }
ACC2CU_PRINT_HOOK(_gfortran_transfer_integer_write, 1)
ACC2CU_PRINT_HOOK(_gfortran_transfer_real_write, 1)
ACC2CU_PRINT_HOOK(_gfortran_transfer_complex_write, 2)

void __wrap__gfortran_transfer_array_write(void *unit, const NativeArray *array, int kind, size_t length) {
    note_reads(*array, array->address, array->rank);
    _gfortran_transfer_array_write(unit, array, kind, length);
}
}

}  // namespace acc2cu::verify
