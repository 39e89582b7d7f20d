// A subscript that comes from data may leave the section that a clause has put on the device. The kernel's thread then
// asks for the page around that element, and waits until a thread of the host has copied it to memory that both reach.
//
// That thread never calls CUDA, which might wait for the kernel.
#include "borrowed_pages.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <thread>

#include "../internal.h"

namespace acc2cu {

class Lender {
public:
    using Page = std::array<char, PageExchange::page_bytes>;

    Lender(PageExchange *exchange, int device) : exchange(exchange), device(device) {
        clear();
        thread = std::thread([this] { serve(); });
    }

    ~Lender() {
        set(State::ended);
        thread.join();
    }

    // It looks at the exchange only while it is open.
    enum class State { closed, open, ended };
    void set(State wanted) {
        std::lock_guard<std::mutex> lock(mutex);
        state = wanted;
        if (is_asleep) woken.notify_one();
    }

    void clear() {
        memset((void *)exchange, 0, offsetof(PageExchange, pages));
        exchange->is_asked = exchange->has_been_asked = 0;
        originals.clear();
    }

    PageExchange *const exchange;
    const int device;
    // By slot, the pages as they were lent. Those that the host cannot read are missing.
    std::map<unsigned, Page> originals;

private:
    void serve() {
        using namespace std::chrono_literals;
        std::unique_lock<std::mutex> lock(mutex);
        for (auto pause = 100us; state != State::ended;) {
            const bool is_asked = state == State::open && exchange->is_asked;
            if (is_asked) fill_pages();
            pause = is_asked ? 10us : std::min(2 * pause, 5000us);
            // It stays awake for a while, so that regions in quick succession need not wake it.
            is_asleep = state == State::closed && pause == 5000us;
            if (is_asleep) {
                woken.wait(lock);
                pause = 100us;
            } else {
                woken.wait_for(lock, pause);
            }
        }
    }

    void fill_pages() {
        exchange->is_asked = 0;
        for (unsigned slot = 0; slot < PageExchange::slots; slot++) {
            const size_t address = *(volatile unsigned long long *)&exchange->numbers[slot] * PageExchange::page_bytes;
            if (!address || exchange->is_filled[slot]) continue;
            if (is_readable(address)) {
                memcpy(originals[slot].data(), (const void *)address, PageExchange::page_bytes);
                memcpy(exchange->pages[slot], originals[slot].data(), PageExchange::page_bytes);
            }
            if (const size_t next = address + PageExchange::page_bytes; is_readable(next))
                memcpy(exchange->pages[slot] + PageExchange::page_bytes, (const void *)next, PageExchange::tail_bytes);
            std::atomic_thread_fence(std::memory_order_seq_cst);
            exchange->is_filled[slot] = 1;
        }
    }

    std::mutex mutex;
    std::condition_variable woken;
    State state = State::closed;
    bool is_asleep = false;
    std::thread thread;
};

struct Lenders {
    struct History {
        size_t runs = 0;
        bool has_borrowed = false;
    };

    History &history_of(const Site &site) { return by_site[{site.file, site.line}]; }

    std::mutex mutex;
    std::map<std::pair<const char *, int>, History> by_site;
    std::vector<Lender *> idle;
};

namespace {

Lenders &lenders() { return one_per_process<Lenders>(); }

Lender *take_lender(const Site &site) {
    const int device = use_device(site).number;
    std::lock_guard<std::mutex> lock(lenders().mutex);
    auto &idle = lenders().idle;
    const auto found = std::find_if(idle.begin(), idle.end(), [&](Lender *one) { return one->device == device; });
    if (found == idle.end()) {
        void *memory = nullptr;
        check(cudaHostAlloc(&memory, sizeof(PageExchange), cudaHostAllocMapped), site, "allocating pinned memory");
        return new Lender((PageExchange *)memory, device);
    }
    Lender *const lender = *found;
    idle.erase(found);
    return lender;
}

// A kernel that can borrow takes up to half as long again. That hardly shows beside copies, or in a few short runs.
bool is_affordable(Arrays arrays, const std::vector<Staging> &stagings, const Site &site) {
    constexpr size_t first_runs = 8, small_bytes = 16 << 20, bytes_used_for_one_copied = 20;
    size_t used = 0, copied = 0;
    for (const Array *array : arrays) used += array->end - array->begin;
    for (const Staging &staging : stagings) copied += staging.host.size();
    std::lock_guard<std::mutex> lock(lenders().mutex);
    Lenders::History &history = lenders().history_of(site);
    return (history.runs++ < first_runs && used <= small_bytes) || history.has_borrowed ||
           used <= bytes_used_for_one_copied * copied;
}

}  // namespace

void BorrowedPages::choose_checks(Arrays arrays, const std::vector<Staging> &stagings, bool may_wait) {
    const auto needs_checks = [](const Array *array) { return array->is_checked && !array->is_whole_block; };
    if (std::none_of(arrays.begin(), arrays.end(), needs_checks)) {
        for (Array *array : arrays) array->checks = Checks::none;
        return;
    }
    if (!may_wait || verify::is_comparing() || !is_affordable(arrays, stagings, site)) return;
    for (Array *array : arrays) {
        if (!array->is_checked) continue;
        array->checks = Checks::borrowing;
        array->borrowed = this;
        borrowers.push_back({array->name, {array->begin, array->end}});
    }
}

PageExchange *BorrowedPages::exchange() {
    if (!lender) (lender = take_lender(site))->set(Lender::State::open);
    return lender->exchange;
}

PageExchange *page_exchange(const Array &array) { return array.borrowed ? array.borrowed->exchange() : nullptr; }

const char *BorrowedPages::name_nearest(size_t address) const {
    const auto distance = [&](const Borrower &one) {
        return min(abs(long(address - one.mapped.begin)), abs(long(address - one.mapped.end)));
    };
    const auto is_nearer = [&](const Borrower &a, const Borrower &b) { return distance(a) < distance(b); };
    return std::min_element(borrowers.begin(), borrowers.end(), is_nearer)->name;
}

void BorrowedPages::give_back_page(unsigned slot, const std::vector<Staging> &stagings) const {
    const PageExchange &exchange = *lender->exchange;
    const size_t page = exchange.numbers[slot] * PageExchange::page_bytes;
    const auto original = lender->originals.find(slot);
    for (size_t at = 0; at < PageExchange::page_bytes; at++) {
        if (!(exchange.used[slot][at / 64] >> at % 64 & 1)) continue;
        const Extent element = {page + at, page + at + 1};
        const char *const name = name_nearest(element.begin);
        if (original == lender->originals.end()) fail(site, "a subscript of '%s' lies far outside the array", name);
        // The device has it under another name too, so one of the two values may be an old one.
        const auto may_differ = [&](const Staging &staging) {
            if (!staging.host.holds(element)) return false;
            const size_t bytes = min(staging.host.end - element.begin, PageExchange::page_bytes - at);
            const auto is_written = [](const Array &array) { return !array.written.empty; };
            return std::any_of(staging.arrays.begin(), staging.arrays.end(), is_written) ||
                   memcmp(exchange.pages[slot] + at, original->second.data() + at, bytes) != 0;
        };
        if (data_table().holding(element) || std::any_of(stagings.begin(), stagings.end(), may_differ))
            fail(site,
                 "the region uses more of '%s' than its section holds; widen the clause that put it on the device",
                 name);
        warn(site,
             "the region uses more of '%s' than is on the device, which is slow; widen the clause that put it there",
             name);
    }
    for (size_t at = 0; at < PageExchange::page_bytes; at++)
        if (exchange.pages[slot][at] != original->second[at]) ((char *)page)[at] = exchange.pages[slot][at];
}

void BorrowedPages::give_back(const std::vector<Staging> &stagings) {
    if (!lender) return;
    lender->set(Lender::State::closed);
    const bool has_borrowed = lender->exchange->has_been_asked;
    if (has_borrowed) {
        check(cudaDeviceSynchronize(), site, "a kernel of this region");
        std::lock_guard<std::mutex> lock(data_table().mutex);
        for (unsigned slot = 0; slot < PageExchange::slots; slot++)
            if (lender->exchange->numbers[slot]) give_back_page(slot, stagings);
        lender->clear();
    }
    std::lock_guard<std::mutex> lock(lenders().mutex);
    lenders().history_of(site).has_borrowed |= has_borrowed;
    lenders().idle.push_back(std::exchange(lender, nullptr));
}

void forget_lenders(int device) {
    std::lock_guard<std::mutex> lock(lenders().mutex);
    auto &idle = lenders().idle;
    const auto lost = std::partition(idle.begin(), idle.end(), [&](Lender *one) { return one->device != device; });
    std::for_each(lost, idle.end(), std::default_delete<Lender>());
    idle.erase(lost, idle.end());
}

}  // namespace acc2cu
