// Chooses where regions run.
#include <dlfcn.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "../internal.h"

namespace acc2cu {

// OpenACC allows blanks around a variable's value.
static std::string trimmed(const std::string &value) {
    constexpr char blanks[] = " \t\r\n";
    const size_t first = value.find_first_not_of(blanks);
    return first == value.npos ? "" : value.substr(first, value.find_last_not_of(blanks) + 1 - first);
}

bool offloads_by_default() {
    static const bool wanted = [] {
        for (const char *name : {"ACC_DEVICE_TYPE", "ACC_DEVICE"})
            if (const char *value = getenv(name)) return strcasecmp(trimmed(value).c_str(), "host") != 0;
        return true;
    }();
    return wanted;
}

constexpr int not_chosen = -1;
constexpr unsigned long long no_context = ~0ULL;

struct Devices {
    std::mutex mutex;
    std::map<int, Device> by_number;
    // Of those in use. A context is known by the number of its default stream, which a reset changes.
    std::map<int, unsigned long long> contexts;
    // OpenACC's numbers past the last GPU that the program has chosen.
    std::set<int> shared_numbers;
    // What the program's first thread has chosen, and so what the others start with.
    std::atomic<int> first_offloading = not_chosen, first_number = not_chosen;
    std::atomic<int> threads = 0;
};

// OpenACC and CUDA both leave the choice to each thread.
struct Selection {
    int offloading = not_chosen;
    const Device *device = nullptr;
    unsigned long long context = no_context;
    // OpenACC's number for it; see `select_numbered`.
    int number = 0;
    int holds = 0;
};

static Devices &devices() { return one_per_process<Devices>(); }
static Selection &selection() { return one_per_thread<Selection>(); }
static bool is_first_thread() { return syscall(SYS_gettid) == getpid(); }

bool offloading() {
    int &wanted = selection().offloading;
    if (wanted == not_chosen) wanted = devices().first_offloading;
    if (wanted == not_chosen) wanted = offloads_by_default();
    // Destructors may run after CUDA's end. The host then serves, unless it lacks data.
    return wanted && (!has_cuda_ended() || has_device_copies() || has_allocations());
}

void set_offloading(bool is_wanted) {
    selection().offloading = is_wanted;
    if (is_first_thread()) devices().first_offloading = is_wanted;
}

static long present_devices(const Site &site) {
    int present = 0;
    const cudaError_t status = cudaGetDeviceCount(&present);
    if (status != cudaSuccess || present == 0)
        fail(site, "no GPU can be used (%s); to run without one, build with --target emulator",
             cudaGetErrorString(status));
    return present;
}

static const Device &describe(int number) {
    const auto ask = [&](cudaDeviceAttr attribute) {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, attribute, number), no_site, "querying the GPU");
        return value;
    };
    const Device found{number, ask(cudaDevAttrMultiProcessorCount), ask(cudaDevAttrMaxThreadsPerMultiProcessor)};
    std::lock_guard<std::mutex> lock(devices().mutex);
    return devices().by_number.try_emplace(number, found).first->second;
}

// The launchers of Open MPI, MPICH and Intel MPI, MVAPICH, Cray and Slurm each say which rank of its node a process is.
static int local_rank() {
    return setting({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID",
                    "SLURM_LOCALID"});
}

static long first_device(const Site &site) {
    const char *value = getenv("ACC_DEVICE_NUM");
    if (!value) return max(local_rank(), 0) % present_devices(site);
    char *rest;
    const long number = strtol(value, &rest, 10), present = present_devices(site);
    if (!trimmed(rest).empty() || number < 0 || number >= present)
        fail(site, "ACC_DEVICE_NUM is '%s', but the GPUs are numbered from 0 to %ld", value, present - 1);
    return number;
}

// Whether the program itself has given this thread a device. CUDA's runtime says 0 either way, but its driver knows.
static bool has_context() {
#ifdef ACC2CU_EMULATOR
    return emulator::has_context();
#else
    void *context = nullptr;
    static const auto current = (int (*)(void **))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
    return current(&context) == 0 && context;
#endif
}

static int current_number(const Site &site) {
    int number = 0;
    check(cudaGetDevice(&number), site, "selecting the GPU");
    return number;
}

static void select_first_device(const Site &site) {
    present_devices(site);
    const long chosen = has_context() ? current_number(site) : devices().first_number.load();
    select_numbered(site, chosen == not_chosen ? first_device(site) : chosen);
}

static void enter_context(unsigned long long context, const Site &site) {
    const Device &device = describe(current_number(site));
    std::unique_lock<std::mutex> lock(devices().mutex);
    const bool was_reset = devices().contexts.count(device.number) && devices().contexts[device.number] != context;
    lock.unlock();
    if (was_reset) forget_device(device.number);
    lock.lock();
    devices().contexts[device.number] = selection().context = context;
    if (selection().device != &device) selection().number = device.number;
    selection().device = &device;
}

bool has_used_device() { return devices().threads > 0; }
bool has_several_threads() { return devices().threads > 1; }

std::vector<int> used_devices() {
    std::lock_guard<std::mutex> lock(devices().mutex);
    std::vector<int> numbers(devices().shared_numbers.begin(), devices().shared_numbers.end());
    for (const auto &[number, context] : devices().contexts) numbers.push_back(number);
    return numbers;
}

void forget_device(int number) {
    forget_data_table(number);
    forget_allocations(number);
    forget_small_blocks(number);
    forget_limits(number);
    forget_timings(number);
    forget_queues(number);
    forget_kept(number);
    forget_couriers(number);
    forget_pools(number);
    std::lock_guard<std::mutex> lock(devices().mutex);
    devices().contexts.erase(number);
}

cudaError_t select_device(long number) {
    if (const cudaError_t status = cudaSetDevice(number)) return status;
    devices().threads += !selection().device;
    run_exit_handlers_before_cuda_ends();
    selection().device = &describe(number);
    selection().number = number;
    selection().context = no_context;
    return cudaSuccess;
}

void select_numbered(const Site &site, long number) {
    const long present = present_devices(site);
    check(select_device(number % present), site, "selecting the GPU");
    if (number < present) return;
    warn(site, "there is no GPU %ld, so GPU %ld does its work; they are numbered from 0 to %ld", number,
         number % present, present - 1);
    selection().number = number;
    std::lock_guard<std::mutex> lock(devices().mutex);
    devices().shared_numbers.insert(number);
}

int numbered_device(const Site &site) { return use_device(site), selection().number; }

void choose_device(const Site &site, long number) {
    if (number < 0) number = first_device(site);
    select_numbered(site, number);
    if (is_first_thread()) devices().first_number = number;
}

const Device &use_device(const Site &site) {
    Selection &own = selection();
    if (own.holds) return *own.device;
    if (!own.device) select_first_device(site);
    // If this fails, so does the next call, which knows more about its purpose.
    unsigned long long context = 0;
    if (cudaStreamGetId(nullptr, &context) == cudaSuccess && context != own.context) enter_context(context, site);
    return *own.device;
}

int selected_device() { return (selection().device ? *selection().device : use_device(no_site)).number; }

HeldDevice::HeldDevice(const Site &site) : device(use_device(site)) { selection().holds++; }
HeldDevice::~HeldDevice() { selection().holds--; }

}  // namespace acc2cu
