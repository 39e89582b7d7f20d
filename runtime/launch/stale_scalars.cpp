// The host evaluates a subscript that chooses a row or a pointer, so it must not have an older value than the device.
#include <map>
#include <string>

#include "../internal.h"

namespace acc2cu {

// For each integer that a region has given back: the bytes that the host had then.
struct OlderValues {
    std::mutex mutex;
    std::map<const void *, std::string> by_address;
};

static OlderValues &older_values() { return one_per_process<OlderValues>(); }

void Region::note_host_value(const void *host, const void *value, size_t bytes) {
    if (memcmp(host, value, bytes) == 0) return;
    std::lock_guard<std::mutex> lock(older_values().mutex);
    older_values().by_address[host].assign((const char *)host, bytes);
}

void Region::check_host_value(const char *name, const void *host, size_t bytes) {
    std::string older;
    {
        std::lock_guard<std::mutex> lock(older_values().mutex);
        if (auto entry = older_values().by_address.extract(host)) older = std::move(entry.mapped());
    }
    if (older.size() != bytes || memcmp(older.data(), host, bytes) != 0) return;
    std::string newer(bytes, 0);
    read_scalar(name, newer.data(), host, bytes);
    if (newer != older)
        fail(site(),
             "the host chooses data by '%s', which a region has changed on the device; put `update self(%s)` first",
             name, name);
}

}  // namespace acc2cu
