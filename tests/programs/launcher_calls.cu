// Calls the runtime as launchers do. The argument picks a scenario, which prints what it sees.
#include <acc2cu.h>
#include <openacc.h>
#include <string.h>

#include <set>

using namespace acc2cu;

extern "C" void *acc2cu_managed_malloc(size_t);
extern "C" void *acc2cu_managed_calloc(size_t, size_t);

const Site site = {"calls.c", "scenario", 1};

struct Series {
    int length;
    int *values;
    double weight;
};

template <class T> Array section(Motion motion, T *host, long count, const void *holder = nullptr) {
    Array array("data", motion, host, {{0, unknown_extent, 1}});
    motion == copy || motion == copyout ? array.may_write({{0, count - 1}}) : array.may_read({{0, count - 1}});
    array.held_in(holder);
    return array;
}

// Whether the device's copy of the pointer is its target's device address (1), or the host's value (0).
int is_attached(int **pointer) {
    int *value;
    acc_memcpy_from_device(&value, acc_deviceptr(pointer), sizeof value);
    return value == *pointer ? 0 : value == acc_deviceptr(*pointer) ? 1 : -1;
}

__global__ void scale(Series *all) {
    const Series &series = all[threadIdx.x];
    for (int at = 0; at < series.length; at++) series.values[at] *= 10;
}

void scale_present(Series *all, int count) {
    Region region(site);
    region.follows_pointers();
    region.map({});
    region.launch(1, scale, 1, count, region.device_pointer(all));
}

void attachment_counts() {
    int values[2] = {1, 2};
    Series series = {2, values, 0};
    const auto show = [&] { printf("%d ", is_attached(&series.values)); };
    Array whole = section(copyin, &series, 1), member = section(copyin, values, 2, &series.values);
    enter_data(site, {&member, &whole}), show();
    acc_attach(&series.values), acc_detach(&series.values), show();
    acc_detach(&series.values), show();
    acc_detach(&series.values), acc_attach_async(&series.values, 1), acc_wait(1), show();
    Array pointer = Array::pointer("values", attach, &series.values);
    data_begin(site, {&pointer}), data_end(), show();
    acc_attach(&series.values), acc_detach_finalize(&series.values), show();
    member.motion = present;
    data_begin(site, {&member}), show(), data_end(), show();
}

void pointers_survive_copies() {
    constexpr int count = 5;
    int values[count + 1] = {0, 1, 2, 3, 4, 5};
    Series all[count];
    acc_copyin(values, sizeof values), acc_create(all, sizeof all);
    for (int at = 0; at < count; at++) all[at] = {1, values + at, 0}, acc_attach(&all[at].values);
    acc_update_device(all, sizeof all), scale_present(all, count);
    acc_update_self(all, sizeof all);
    // Runs that skip the weights.
    Array members("members", update_device, (char *)all, {{0, 16, 1}, {0, count, sizeof(Series)}});
    members.section({{0, 15}, {0, count - 1}});
    all[0].values = values + count;
    update(site, {&members}, false), scale_present(all, count);
    members.motion = update_host;
    update(site, {&members}, false);
    acc_copyout(all, sizeof all), acc_copyout(values, sizeof values);
    for (const Series &series : all) printf("%d:%d ", int(series.values - values), *series.values);
}

__global__ void number_cells(int ***planes) {
    if (int *row = planes[blockIdx.x][threadIdx.x]) row[1] = 10 * blockIdx.x + threadIdx.x;
}

void rows_are_attached() {
    for (const bool is_in_region : {false, true}) {
        int cells[3][2] = {}, *rows[2][2] = {{cells[0], cells[1]}, {nullptr, cells[2]}}, **planes[2] = {rows[0], rows[1]};
        Array table("planes", copyout, (int *)planes, {{0, 2, sizeof(int *)}, {0, 2, sizeof(int *)}, {0, 2, 1}});
        table.through_pointers(2);
        if (is_in_region) table.motion = copy;
        table.may_write({{0, 1}, {0, 1}, {0, 1}});
        if (!is_in_region) data_begin(site, {&table});
        {
            Region region(site);
            region.follows_pointers();
            is_in_region ? region.map({&table}) : region.map({});
            region.launch(1, number_cells, 2, 2, region.device_pointer(planes));
        }
        if (!is_in_region) data_end();
        printf("%d %d %d ", planes[0][1][1], planes[1][1][1], rows[1][0] == nullptr);
    }
}

void a_region_attaches_for_its_run() {
    int values[2] = {1, 2};
    Series series = {2, values, 0};
    for (const bool is_present : {false, true}) {
        if (is_present) acc_copyin(&series, sizeof series);
        Region region(site);
        Array whole = section(copy, &series, 1), member = section(copy, values, 2, &series.values);
        region.follows_pointers();
        region.map({&whole, &member});
        region.launch(1, scale, 1, 1, whole.device<Series>());
        printf("%d ", region.host_pointer(region.device_pointer(values + 2)) == values + 2);
    }
    printf("%d %d %d", series.values == values, values[1], is_attached(&series.values));
}

void unattached_pointer() {
    Series series = {1, (int *)calloc(1, sizeof(int)), 0};
    acc_copyin(series.values, sizeof(int)), acc_copyin(&series, sizeof series);
    scale_present(&series, 1);
}

void small_managed_blocks() {
    constexpr int count = 200000;
    Series *all = (Series *)acc2cu_managed_malloc(count * sizeof(Series));
    for (int at = 0; at < count; at++) *(all[at] = {1, (int *)acc2cu_managed_malloc(4 + at % 40), 0}).values = at;
    // CUDA's own blocks lie at least 256 bytes apart.
    std::set<size_t> pages;
    for (int at = 0; at < count; at++) pages.insert((size_t)all[at].values / 4096);
    all[7].values = (int *)realloc(all[7].values, 1000), all[8].values = (int *)realloc(all[8].values, 1 << 20);
    scale_present(all, 32);
    printf("%d %d %d %d %d ", *all[7].values, *all[8].values, *all[31].values, *all[count - 1].values, pages.size() * 4096 < count * 64);
    int *const freed = all[40].values;
    free(freed);
    int *const again = (int *)acc2cu_managed_calloc(1, sizeof(int));
    printf("%d %d", again == freed, *again);
}

__device__ __attribute__((noinline)) long depth_of(long depth) {
    volatile long frame = depth;
    return depth ? depth_of(depth - 1) + frame - depth + 1 : 0;
}

__global__ void recurse(long *result, long depth) { *result = depth_of(depth); }

__global__ void fill_automatic(long *result, long count) {
    Automatic<long> work(count);
    for (long at = 0; at < count; at++) work[at] = at + threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 1) *result = count > 0 ? work.get()[count - 1] : -1;
}

void show_result(void (*kernel)(long *, long), int threads, long size) {
    long result = 0;
    {
        Region region(site);
        Array data = section(copy, &result, 1);
        region.map({&data});
        kernel == recurse ? region.reserve_stack() : region.reserve_heap();
        region.launch(1, kernel, 1, threads, data.device<long>(), size);
    }
    printf("%ld ", result);
}

void automatic_arrays() {
    // The last two need more than CUDA's usual heap.
    for (const long count : {-3, 128, 129, 40000, 40000}) show_result(fill_automatic, 32, count);
}
void recursion() { show_result(recurse, 1, 200); }
void endless_recursion() { show_result(recurse, 1, -1); }

void overlaps() {
    int values[9];
    acc_create(values, sizeof values);
    Array a = section(copy, values, 3), b = section(copy, values + 3, 4), c = section(copy, values + 6, 3);
    Region region(site);
    region.map({&a, &b, &c});
    printf("%d %d %d %d", any_overlap({&a}, {&c, &b}), any_overlap({&c, &a}, {&b}), any_overlap({&b, &a, &c}, {}),
           any_overlap({&a, &c}, {&a}));
}

void copy_between_devices() {
    int from[2] = {4, 5}, to[2] = {};
    const int last = acc_get_num_devices(acc_device_nvidia) - 1;
    acc_set_device_num(last, acc_device_nvidia), acc_copyin(from, sizeof from);
    acc_set_device_num(0, acc_device_nvidia), acc_create(to, sizeof to);
    acc_memcpy_d2d_async(to, from, sizeof to, 0, last, 1);
    acc_wait_device(1, last), acc_copyout(to, sizeof to);
    printf("%d %d %d", to[1], acc_async_test_all_device(last), acc_get_device_num(acc_device_nvidia));
}

void more_numbers_than_devices() {
    int value = 1;
    const int beyond = acc_get_num_devices(acc_device_nvidia);
    for (const int number : {0, beyond}) acc_set_device_num(number, acc_device_nvidia), acc_copyin(&value, sizeof value), value++;
    for (const int number : {0, beyond}) {
        acc_set_device_num(number, acc_device_nvidia), acc_copyout(&value, sizeof value);
        printf("%d %d ", value, acc_get_device_num(acc_device_nvidia) == number);
    }
}

void copyout_under_present() {
    for (const Motion outer : {present, copyin}) {
        int value = 1;
        acc_copyin(&value, sizeof value), acc_copyin(&value, sizeof value), value = 2;
        Array held = section(outer, &value, 1);
        data_begin(site, {&held});
        for (int time = 0; time < 2; time++) acc_copyout(&value, sizeof value), printf("%d ", value);
        data_end();
        printf("%d ", acc_is_present(&value, sizeof value));
    }
}

int main(int, char **arguments) {
#define SCENARIO(name) \
    if (!strcmp(arguments[1], #name)) return name(), 0;
    SCENARIO(attachment_counts) SCENARIO(pointers_survive_copies) SCENARIO(rows_are_attached)
    SCENARIO(a_region_attaches_for_its_run) SCENARIO(unattached_pointer) SCENARIO(small_managed_blocks)
    SCENARIO(automatic_arrays) SCENARIO(recursion) SCENARIO(endless_recursion) SCENARIO(overlaps)
    SCENARIO(copy_between_devices) SCENARIO(more_numbers_than_devices) SCENARIO(copyout_under_present)
    return 2;
}
