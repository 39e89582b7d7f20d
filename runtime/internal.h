// What the parts of the runtime share, and launchers do not see.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "data/byte_sets.h"
#include "launch/launcher.h"
#include "process/shared_state.h"

// The linker defines it if every call of `free` in this link goes to `__wrap_free`.
extern "C" __attribute__((weak)) void __real_free(void *);

namespace acc2cu {

// messages.cpp
// For a call that no directive stands for.
constexpr Site no_site = {nullptr, nullptr, 0};
void announce_launch(const Site &site, dim3 grid, dim3 block);
[[noreturn]] void fail(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints once for each line of the program, however often that line runs.
void warn(const Site &site, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(cudaError_t status, const Site &site, const char *doing, const char *name = nullptr);
// A card does not say why a kernel has faulted. These are what this thread's running kernels may have done.
struct FaultSuspects {
    bool pointers = false, recursion = false;
};
inline FaultSuspects &fault_suspects() { return one_per_thread<FaultSuspects>(); }
std::string spell(dim3 size);
// The number in the first of those environment variables that is set, or 0.
int setting(std::initializer_list<const char *> names);
enum Event { launches = 1, transfers = 2 };
bool notifying(Event event);

// device.cpp
struct Device {
    int number, multiprocessors, threads_per_multiprocessor;

    long resident_threads() const { return (long)multiprocessors * threads_per_multiprocessor; }
};
// Selects the device for the calling thread. It follows the program's own calls of cudaSetDevice and cudaDeviceReset.
const Device &use_device(const Site &site);
// The number of the device that `use_device` gave last.
int selected_device();
// While it lives only the runtime calls CUDA on this thread, so `use_device` need not ask.
struct HeldDevice {
    explicit HeldDevice(const Site &site);
    HeldDevice(const HeldDevice &) = delete;
    ~HeldDevice();

    const Device &device;
};
std::vector<int> used_devices();
// After a reset, which has destroyed all that the runtime had there.
void forget_device(int number);
// False while no device address can exist.
bool has_used_device();
// That have used one.
bool has_several_threads();
cudaError_t select_device(long number);
// By OpenACC's number. Those past the last GPU wrap round, and each still has device copies of its own.
void select_numbered(const Site &site, long number);
int numbered_device(const Site &site);
// The first thread also chooses for those that have none yet. A negative number is the default.
void choose_device(const Site &site, long number);
bool offloads_by_default();
void set_offloading(bool is_wanted);

// Runs `work` with that GPU selected, or the current one for a negative number.
template <class Work> void on_gpu(const Site &site, long number, Work work) {
    const int current = numbered_device(site);
    if (number < 0 || number == current) return work();
    select_numbered(site, number);
    work();
    select_numbered(site, current);
}

// exit.cpp

// Once CUDA has started.
void run_exit_handlers_before_cuda_ends();
bool has_cuda_ended();

// queues.cpp

// Programs may ask for it and name it, so it is not negative, and far from the numbers that they choose.
constexpr long first_default_queue = 1 << 30;
long &default_queue();
void set_queue(long number, cudaStream_t stream);
bool is_non_blocking(cudaStream_t stream, const Site &site);
bool is_idle(cudaStream_t stream);
bool are_queues_idle();
// Before work goes to the default stream, which CUDA does not order with a queue's non-blocking stream.
void join_queues(const Site &site);
void unbind_queues(cudaStream_t stream);
void forget_queues(int device);

// profile.cpp

struct Counters {
    std::atomic<unsigned long> regions, kernels, allocations, releases, uploads, downloads, bytes_allocated, bytes_in,
        bytes_out;
};
inline Counters &counters() { return one_per_process<Counters>(); }
void note_entry(const Site &site);
void note_transfer(const Site &site, bool is_upload, size_t bytes, double microseconds);

// The descriptor that gfortran keeps for itself.
struct NativeArray {
    char *address;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[max_rank];

    ptrdiff_t extent(int dimension) const { return dimensions[dimension].upper - dimensions[dimension].lower + 1; }
    // Its own elements, or as many without gaps at `packed`.
    Descriptor described(void *packed = nullptr) const;
    // 0 if it has no gaps.
    size_t bytes_to_pack() const;
};

// allocations.cpp
enum class Space : int { host, device, managed, pinned };
// A variable's memory is freed by the code that gfortran makes, and a pointer's by a call.
enum class Owner { variable, pointer };
// Null if there is no room.
void *allocate_in(Space space, size_t bytes, Owner owner = Owner::variable);
// False if `allocate_in` has not got it from CUDA.
bool free_allocation(void *memory);
// Also for what the program has got from CUDA by itself.
cudaError_t free_device_memory(void *memory);
struct Allocated {
    Space space;
    size_t bytes;
};
// Of an address that `allocate_in` returned; else of no bytes, on the host.
Allocated allocation_at(const void *memory);
// Whoever holds it may call `free`, which takes it too, and must not call CUDA, whose threads call `free`.
std::recursive_mutex &allocation_mutex();
bool has_allocations();
bool has_variables_on(int device);
// What a reset does, but for the memory of variables, whose addresses must stay.
void reset_allocations(int device);
void forget_allocations(int device);
// Each device has its own instance of a module's data of fixed size. Any other address stays as it is.
void *instance_of(const void *address);
// As Fortran's assignment, between any kinds of memory.
void assign_section(const Descriptor &target, const Descriptor &source);
// The greatest address, for memory that `allocate_in` did not give.
size_t end_of_allocation(const void *address);
Space space_of(const void *address);
// The stream that the program has tied to an allocation, if any.
cudaStream_t stream_of(const void *address);
bool set_stream_of(const void *address, cudaStream_t stream);
void forget_stream(cudaStream_t stream);

// small_blocks.cpp

constexpr size_t most_small_bytes = 64 << 10;
// Managed memory. Null if there is no room.
void *allocate_small_block(size_t bytes);
// Empty if there is none.
Extent small_block_holding(const void *address);
// False if it is none.
bool free_small_block(void *memory);
void forget_small_blocks(int device);
// CUDA has given out these addresses again, after a reset.
void forget_small_blocks_in(Extent reused);

// limits.cpp

void reserve_stack(const Site &site);
void reserve_heap(const Site &site);
void forget_limits(int device);

// chevrons.cpp
const void *kernel_named(const Descriptor &name);
// Of this thread, or null.
const Site *&latest_chevron_launch();

// pool.cpp
enum class Memory { device, mirror };
void *allocate(Memory kind, size_t bytes, const Site &site, const char *name);
void release(void *memory);
size_t idle_pool_bytes(const Site &site);
// Gives the current device's idle memory back to CUDA.
void drain_pool(const Site &site);
void forget_pools(int device);

// kept.cpp

enum class Purpose { arrivals, posts, scan_status };

struct Kept {
    void *memory;
    size_t bytes;
    // Since it was last cleared.
    unsigned uses;
};

// It starts as zeros.
Kept kept(Purpose purpose, size_t bytes, const Device &device, cudaStream_t stream, const Site &site);
void forget_kept(int device);

// staging.cpp

// Comes after the work in `stream`, and has ended when it returns.
cudaError_t copy_bytes(char *to, const char *from, size_t bytes, cudaMemcpyKind direction, cudaStream_t stream,
                       const Site &site);
void forget_couriers(int device);

// transfers.cpp

// Between the rows of one of CUDA's copies.
constexpr size_t widest_pitch = 2147483647;
// The host bytes from the first element of a box to its last.
Extent hull(const Array &array, const Box &box);
// A device address is the host's plus `shift`.
void transfer(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
              cudaStream_t stream = nullptr);
// Moves the elements of the box, and nothing between them.
void transfer(cudaMemcpyKind direction, const Array &array, const Box &box, size_t shift, const Site &site,
              cudaStream_t stream = nullptr);
void transfer(cudaMemcpyKind direction, const Runs &runs, size_t shift, const Site &site, const char *name,
              cudaStream_t stream = nullptr);
void transfer(cudaMemcpyKind direction, const std::vector<Extent> &parts, size_t shift, const Site &site,
              const char *name);
// Unlike the others, it copies attached pointers as it does any bytes.
void transfer_verbatim(cudaMemcpyKind direction, Extent host, size_t shift, const Site &site, const char *name,
                       cudaStream_t stream);
// Gives new device memory the values that the array's clause asks for.
void initialise(const Array &array, Extent host, size_t shift, const Site &site);

// arrays.cpp

size_t bytes_in(const Array &array, const Box &box);
// Whether the gaps of each box hold the other's elements, as with two members of an array of structures.
bool are_interleaved(const Array &a, const Box &of_a, const Array &b, const Box &of_b);

// rows.cpp

std::vector<Array> rows_of(Array &table, const Site &site);
// The pointers themselves: the table, and for more than one level the tables that it points at.
std::vector<Array> pointers_of(const Array &table, Motion motion);

struct RowTable {
    std::vector<Array> rows;
    std::vector<long> entries = {};
    // In order of their beginnings.
    std::vector<Extent> extents = {};

    // Once the rows are mapped.
    void list(Array &array);
};

// data_table.cpp
struct DeviceCopy {
    Extent host;
    size_t shift;
    // The pointer that a section was taken from. It may lie before the section.
    size_t base;
    long structured_references = 0, dynamic_references = 0;
    // The structured ones of `present` clauses, which only rely on another's.
    long present_references = 0;
    // No count ends it. Borrowed memory is the program's to free.
    bool is_lasting = false, is_borrowed = false;
    // Code that --verify cannot repeat on the host may change it.
    bool is_exposed = false;

    // See contents.cpp.
    Remainder undefined = {}, unwritten_gaps = {};
    bool is_filled_on_demand = false;
    std::vector<Extent> written_gaps = {};
    // Their bytes, one gap after another.
    std::vector<char> gaps_before = {};

    // Regions then have nothing to tell it.
    bool is_settled() const { return undefined.is_empty() && unwritten_gaps.is_empty(); }
};

// The data that directives have put on the device. Its users hold `mutex`.
class DataTable {
public:
    std::mutex mutex;

    std::vector<DeviceCopy *> overlapping(Extent host);
    DeviceCopy *holding(Extent host);
    // The copy that a pointer refers to, where nothing tells which elements are meant.
    DeviceCopy *behind(size_t pointer);
    DeviceCopy &insert(const Array &array, Extent host, const Site &site);
    DeviceCopy *at_device_address(size_t address);
    // Before a kernel that may reach any copy through a pointer.
    void expose_all(const Site &site);
    void borrow(Extent host, size_t device);
    void erase(DeviceCopy &copy);
    void clear();
    bool is_empty() const { return by_end.empty(); }
    // Returns whether a directive still counted on any of it.
    bool forget();

    // How many of the program's declared variables it has got.
    size_t declarations = 0;

private:
    std::map<size_t, DeviceCopy> by_end;
    // The ends of those that `expose_all` has yet to see.
    std::set<size_t> unexposed;
};
// Of the current device.
DataTable &data_table();
bool has_device_copies();
// A quick test, which stays true once it is.
bool may_have_device_copies();
void forget_data_table(int device);

// contents.cpp. Callers hold the table's mutex.

// For each clause of the directive that makes the copy.
void note_clause(DeviceCopy &copy, const Array &array, bool is_first);
// Before a region uses those arrays, which lie in the copy at least in part.
void prepare_for(DeviceCopy &copy, const std::vector<const Array *> &arrays, const Site &site);
// Before code that may do anything with it.
void define_whole(DeviceCopy &copy, const Site &site, const char *name);
void prepare_update(DeviceCopy &copy, const Runs &runs, cudaMemcpyKind direction, const Site &site, const char *name);
// At the copy's end.
void copy_back(DeviceCopy &copy, const Runs &section, const Site &site, const char *name);

// packed_sections.cpp

// Before the table is searched for those bytes.
void place_packed_sections(DataTable &table, Extent host);
// For any memory that is about to be freed.
void end_packed_section(void *memory);
extern "C" void *_gfortran_internal_pack(const NativeArray *section);
extern "C" void _gfortran_internal_unpack(const NativeArray *section, void *packed);

// data_directives.cpp

void *device_address(const Site &site, const char *name, const void *host, bool if_present);

// Under verify/. Without --verify they do nothing.
namespace verify {
void note_download(Extent host);
// Sends what the host would hold without --verify.
void correct_upload(Extent host, size_t shift, const Site &site);
void note_scalar(const char *name, void *host, const void *value, size_t bytes, DeviceCopy &copy, bool is_written);
}  // namespace verify

// mapping.cpp
// Device memory that lasts for one region, for arrays that no device copy holds.
struct Staging {
    Extent host;
    size_t shift;
    void *memory;
    std::vector<Array> arrays;
    // The parts that do have a device copy, which is their home.
    std::vector<DeviceCopy> present_parts;
    // A second copy on the device, where only the bytes that change may go back.
    char *original = nullptr;
};
std::vector<Staging> map_arrays(const std::vector<Array *> &arrays, const Site &site);
void unmap(const Staging &staging, const Site &site);
// Whether it is device or managed memory, which needs no copy.
bool is_reachable(const Array &array);
[[noreturn]] void fail_absent(const Site &site, const Array &array);

// guesses.cpp

// Whether the box may reach past the array's end.
bool is_guess(const Array &array, const Box &box);
void cut_to_readable(Array &array);
// Into a device copy, which may be a neighbour's that the region has written too.
void merge_changes(const Staging &staging, Extent host, size_t home_shift, const Site &site, const char *name);
void download_changes(const Staging &staging, const Array &array, Extent host, const Site &site);

}  // namespace acc2cu
