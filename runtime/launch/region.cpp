// Runs a compute construct: its launches, its scalars and its waits.
#include <cmath>
#include <cstring>
#include <utility>

#include "../data/borrowed_pages.h"
#include "../internal.h"
#include "../queues/mirrors.h"
#include "pointers.h"

namespace acc2cu {

namespace {

constexpr long most_slices = 4096, steps_of_a_long_slice = 64;
constexpr size_t cell_bytes = 16, cells_per_page = 64;
#ifdef ACC2CU_EMULATOR
// Its launchers read the same table as its kernels.
constexpr Memory table_memory = Memory::mirror;
#else
constexpr Memory table_memory = Memory::device;
#endif

}  // namespace

// Keeps x whole if it can, since that axis walks along memory.
dim3 shrink(dim3 grid, long most) {
    grid.x = min<long>(grid.x, most);
    grid.y = min<long>(grid.y, max(1L, most / grid.x));
    grid.z = min<long>(grid.z, max(1L, most / grid.x / grid.y));
    return grid;
}

struct Region::State {
    Site site;
    const HeldDevice held{site};
    const Device &device = held.device;
    std::vector<Staging> stagings = {};
    RegionPointers pointers{stagings, site};
    HeldPointers held_pointers{stagings, site};
    BorrowedPages borrowed{site};
    bool follows_pointers = false;
    std::vector<std::pair<char *, char *>> cell_pages = {};
    std::vector<void *> scratch = {};
    std::list<RowTable> row_tables = {};
    size_t cells = 0;
    SlowWorkWatch slow_work{site};
    // The line of the last kernel that nobody has waited for, or 0.
    int running = 0;
    cudaStream_t stream = nullptr;
    bool runs_ahead = false, has_scratch = false, stores_scalars = false, has_joined_queues = false;
    cudaError_t earlier_error = cudaSuccess;
    Mirrors mirrors = {};
    // Whether the kernel about to start, and the one started last, end by storing totals.
    bool next_reduces = false, last_reduces = false;
    // The host may look at more than scalars afterwards: at memory that it shares with the device.
    bool needs_stream_to_end = false;

    // A scalar that has a device copy to itself, and the value that the region has taken from there.
    struct KeptScalar {
        const char *name;
        const DeviceCopy *copy;
        std::vector<char> value;
    };
    std::vector<KeptScalar> kept_scalars = {};

    bool may_follow_pointer_to(const DeviceCopy &copy) const { return follows_pointers && copy.pointers.is_target; }

    [[noreturn]] void fail_for_second_name(const char *name) const {
        fail(site,
             "the region uses '%s' by its name, and a pointer in its data leads there too; make it an array of one "
             "element, or use the pointer throughout",
             name);
    }

    // Once the kernels have started.
    void check_kept_scalars() {
        for (const auto &[name, copy, value] : kept_scalars) {
            if (!may_follow_pointer_to(*copy)) continue;
            std::vector<char> now(value.size());
            check(cudaStreamSynchronize(stream), site, "a kernel of this region");
            check(cudaMemcpy(now.data(), (void *)(copy->host.begin + copy->shift), now.size(), cudaMemcpyDeviceToHost),
                  site, "copying from the device", name);
            if (now != value) fail_for_second_name(name);
        }
    }

    // For the next piece of work.
    cudaStream_t ordered_stream() {
        if (!stream && !std::exchange(has_joined_queues, true)) join_queues(site);
        // Another thread's kernels in the default stream may still use memory that it has given back to the pool.
        if (stream && (has_scratch || cells) && has_several_threads() && is_non_blocking(stream, site))
            check(cudaStreamSynchronize(nullptr), site, "an earlier kernel");
        return stream;
    }
};

Region::Region(const Site &site) : state(new State{site}) { note_entry(site); }

Region::~Region() {
    const bool holds_memory = state->has_scratch || !state->stagings.empty() || state->pointers.has_attached_any();
    if (!state->runs_ahead || holds_memory || state->stores_scalars) wait();
    if (!state->runs_ahead) fault_suspects() = {};
    state->borrowed.give_back(state->stagings);
    state->check_kept_scalars();
    state->held_pointers.take_back();
    state->pointers.detach();
    for (const Staging &staging : state->stagings) unmap(staging, state->site);
    for (const auto &[device, mirror] : state->cell_pages) {
        acc2cu::release(device);
        acc2cu::release(mirror);
    }
    for (void *memory : state->scratch) acc2cu::release(memory);
    delete state;
}

void Region::run_in_queue(long number) {
    if (const cudaStream_t stream = queue(state->site, number)) run_ahead(stream);
}

void Region::run_ahead(cudaStream_t stream) {
    state->stream = stream;
    state->runs_ahead = true;
}

// A pointer may lead to managed memory, which the host can look at.
void Region::follows_pointers() {
    state->follows_pointers = state->needs_stream_to_end = fault_suspects().pointers = true;
}

void Region::pointers_in(const Array &array, Offsets offsets) { state->held_pointers.add(array, offsets); }
void Region::pointers_in(size_t struct_bytes, Offsets offsets) { state->held_pointers.add(struct_bytes, offsets); }
void Region::translate_pointers(bool are_changed) { state->held_pointers.send(are_changed); }

size_t Region::device_address(size_t host) const { return state->pointers.on_device(host); }
size_t Region::host_address(size_t device) const { return state->pointers.on_host(device); }

void Region::reserve_stack() const { acc2cu::reserve_stack(state->site); }
void Region::reserve_heap() const { acc2cu::reserve_heap(state->site); }

void Region::map(Arrays arrays) {
    std::vector<Array *> plain;
    std::list<std::vector<Array>> pointer_tables;
    for (Array *array : arrays) {
        if (!array->outer_rank) {
            plain.push_back(array);
            continue;
        }
        for (Array &row : state->row_tables.emplace_back(RowTable{rows_of(*array, state->site)}).rows)
            plain.push_back(&row);
        if (!state->follows_pointers || array->has_listed_rows) continue;
        for (Array &pointers : pointer_tables.emplace_back(pointers_of(*array, copyin))) plain.push_back(&pointers);
    }
    state->stagings = map_arrays(plain, state->follows_pointers, state->site);
    if (state->follows_pointers) state->pointers.attach(plain);
    for (const Array *array : plain) state->needs_stream_to_end |= array->begin != array->end && !array->device_shift;
    for (Array *array : plain)
        if (array->motion == device_data) array->device_shift = (size_t)instance_of((void *)array->host) - array->host;
    auto table = state->row_tables.begin();
    for (Array *array : arrays) {
        if (!array->outer_rank) continue;
        table->list(*array);
        const size_t host = (size_t)array->host_entries, bytes = table++->entries.size() * sizeof(long);
        state->has_scratch = true;
        state->scratch.push_back(acc2cu::allocate(table_memory, bytes + 1, state->site, array->name));
        array->device_entries = (const long *)state->scratch.back();
        transfer(cudaMemcpyHostToDevice, {host, host + bytes}, (size_t)array->device_entries - host, state->site,
                 array->name);
    }
    if (state->stream && !state->stagings.empty())
        check(cudaStreamSynchronize(nullptr), state->site, "copying to the device");
    for (const Array *array : arrays) {
        const cudaStream_t own = array->motion == device_data ? stream_of((const void *)array->host) : nullptr;
        if (!own || own == state->stream) continue;
        check(cudaStreamSynchronize(own), state->site, "waiting for the stream of", array->name);
        state->runs_ahead = false;
    }
    for (const Array *array : arrays)
        if (array->is_checked) fault_suspects().add_array(array->name);
    // Pages must go back when the kernels end, so the region must wait for that.
    state->borrowed.choose_checks(arrays, state->stagings, !state->runs_ahead || !state->stagings.empty());
}

unsigned Region::covering_blocks(long trips, long per_block) const {
    if (trips / per_block >= most_blocks_x)
        fail(state->site, "%ld iterations are more than a grid covers; give the loop a gang(n) or parallel(n) clause",
             trips);
    return blocks(trips, per_block, most_blocks_x);
}

dim3 Region::resident(dim3 grid, int threads, int waves) const {
    const Device &device = state->device;
    return shrink(grid,
                  (long)waves * device.multiprocessors * min(32, max(1, device.threads_per_multiprocessor / threads)));
}

// A thread must merge some of a row's slices, so they are not many more than the steps in each.
dim3 Region::sliced(dim3 grid, int threads, long trips, long steps, long fewest_steps) const {
    const long to_fill = 2 * state->device.resident_threads() / (count(grid) * threads);
    // Further waves of long slices leave less of the card idle during the last.
    const long long_slices = steps / steps_of_a_long_slice, root = (long)sqrt(steps);
    const long wanted = min(std::clamp(long_slices, to_fill, 4 * to_fill), std::clamp(long_slices, root, 4 * root));
    grid.z = max(1L, std::min({wanted, trips, steps / fewest_steps, most_slices}));
    return grid;
}

// A team that is a whole block pays two more steps for its barriers.
int Region::lanes_for(long rows, long length, long steps) const {
    constexpr int block = 256;
    const long resident = state->device.resident_threads();
    if (length >= (steps + 2) * block || (length >= block && 4 * rows * warp_size < resident)) return block;
    int lanes = 1;
    while (lanes < warp_size && lanes < length && (2 * lanes * steps <= length || 2 * rows * lanes < resident))
        lanes *= 2;
    return lanes;
}

long Region::multiprocessors() const { return state->device.multiprocessors; }

unsigned *Region::arrivals(long counts) const {
    return (unsigned *)kept(Purpose::arrivals, counts * sizeof(unsigned), state->device, state->stream, state->site)
        .memory;
}

void *Region::posts(size_t bytes) const {
    return kept(Purpose::posts, bytes, state->device, state->stream, state->site).memory;
}

ScanStatus Region::scan_status(size_t bytes) const {
    const Kept places = kept(Purpose::scan_status, bytes, state->device, state->stream, state->site);
    return {places.memory, arrivals(), places.uses};
}

void Region::clear(void *memory, size_t bytes) const {
    check(cudaMemsetAsync(memory, 0, bytes, state->ordered_stream()), state->site, "clearing device memory");
}

Site Region::at(int line) const { return {state->site.file, state->site.procedure, line}; }

cudaStream_t Region::prepare_launch(int line, const void *kernel, dim3 grid, dim3 block) {
    state->running = line;
    state->last_reduces = std::exchange(state->next_reduces, false);
    // The error of a chevron launch is the program's to collect.
    state->earlier_error = cudaPeekAtLastError();
    const cudaStream_t stream = state->ordered_stream();
    state->slow_work.before_launch(kernel, count(grid) * count(block), stream);
    return stream;
}

void Region::check_launch() {
    const cudaError_t error = cudaPeekAtLastError();
    if (error != state->earlier_error) check(error, at(state->running), "launching a kernel");
    state->slow_work.after_launch();
}

void Region::warn(const Warning &warning) const { state->slow_work.tell(warning); }

void Region::warn_if_slow(const Warning &warning, bool is_long) const {
    if (is_long) return warn(warning);
    state->slow_work.suspect(warning);
}

void Region::warn_if_idle(const Warning &warning) const { state->slow_work.count_trip(warning); }

void Region::wait() {
    if (!state->running) return;
    await_timings(state->stream);
    const bool may_watch = state->last_reduces && !state->runs_ahead && !state->needs_stream_to_end;
    if (!may_watch || !state->mirrors.are_all_stored())
        check(cudaStreamSynchronize(state->stream), state->site, "a kernel of this region");
    state->mirrors.forget();
    state->running = 0;
}

const Site &Region::site() const { return state->site; }
cudaStream_t Region::stream() const { return state->stream; }
void Region::expect_totals() { state->next_reduces = true; }
void Region::expect_store(void *mirror, size_t bytes) {
    state->stores_scalars = true;
    state->mirrors.expect(mirror, bytes);
}

void *Region::allocate(const char *name, size_t bytes) {
    state->has_scratch = true;
    return acc2cu::allocate(Memory::device, bytes, state->site, name);
}

void Region::release(void *memory) {
    // Only on the one default stream does the next user of the memory come after this region's kernels.
    if (state->stream)
        state->scratch.push_back(memory);
    else
        acc2cu::release(memory);
}

void Region::allocate_cell(void **device, void **mirror) {
    const size_t offset = state->cells++ % cells_per_page * cell_bytes;
    if (offset == 0) {
        const auto page = [&](Memory kind) {
            return (char *)acc2cu::allocate(kind, cells_per_page * cell_bytes, state->site, "scalars");
        };
        state->cell_pages.emplace_back(page(Memory::device), page(Memory::mirror));
    }
    *device = state->cell_pages.back().first + offset;
    *mirror = state->cell_pages.back().second + offset;
}

void Region::download(void *host, const void *device, size_t bytes) {
    await_timings(state->stream);
    check(cudaStreamSynchronize(state->ordered_stream()), state->site, "a kernel of this region");
    check(cudaMemcpy(host, device, bytes, cudaMemcpyDefault), state->site, "reading an element for the launcher");
}

// `use` is the box that the scalar is in.
static DeviceCopy *device_copy_of(const Site &site, const char *name, const void *host, size_t bytes, Box Array::*use) {
    std::lock_guard<std::mutex> lock(data_table().mutex);
    DeviceCopy *copy = data_table().holding({(size_t)host, (size_t)host + bytes});
    if (!copy || copy->is_settled()) return copy;
    Array scalar(name, present, host, bytes, nullptr, 0);
    scalar.*use = scalar.touched;
    prepare_for(*copy, {&scalar}, site);
    return copy;
}

void Region::read_scalar(const char *name, void *value, const void *host, size_t bytes) {
    DeviceCopy *copy = device_copy_of(state->site, name, host, bytes, &Array::needed);
    if (!copy) return (void)memcpy(value, host, bytes);
    join_queues(state->site);
    check(cudaMemcpy(value, (const char *)host + copy->shift, bytes, cudaMemcpyDeviceToHost), state->site,
          "copying from the device", name);
    if (copy->host.size() == bytes) state->kept_scalars.push_back({name, copy, {(char *)value, (char *)value + bytes}});
    verify::note_scalar(name, (void *)host, value, bytes, *copy, false);
}

void Region::write_scalar(const char *name, void *host, const void *value, size_t bytes) {
    DeviceCopy *copy = device_copy_of(state->site, name, host, bytes, &Array::written);
    if (!copy) return (void)memcpy(host, value, bytes);
    if (copy->host.size() == bytes && state->may_follow_pointer_to(*copy)) state->fail_for_second_name(name);
    join_queues(state->site);
    check(cudaMemcpy((char *)host + copy->shift, value, bytes, cudaMemcpyHostToDevice), state->site,
          "copying to the device", name);
    verify::note_scalar(name, host, value, bytes, *copy, true);
}

}  // namespace acc2cu
