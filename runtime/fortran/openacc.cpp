// What module openacc calls. An argument that may be of any kind or rank arrives as a descriptor.
#include <cstring>

#include "../include/accel.h"
#include "../internal.h"

namespace acc2cu {
namespace {

acc_device_t device_type(const Descriptor &type) { return (acc_device_t)type.integer(); }

// A variable, or as many `bytes` from its start.
struct Stretch {
    void *address;
    size_t bytes;

    Stretch(const Descriptor &data, const Descriptor *given) : address(data.address), bytes(data.element_bytes) {
        if (data.is_c_pointer()) address = *(void **)address;
        if (!given && data.has_gaps())
            fail(no_site, "a routine of module openacc got a section with gaps; use a directive for it");
        for (int d = 0; d < data.rank; d++) bytes *= data.extent(d);
        if (given) bytes = given->integer();
    }
};

// gfortran describes a function's `c_ptr` by its value, and a variable by its address.
void *device_operand(const Descriptor &data) {
    return data.is_c_pointer() && offloading() && space_of(data.address) == Space::host ? *(void **)data.address
                                                                                        : data.address;
}

}  // namespace

#define ACC2CU_ON_DATA(name)                                                                                \
    void acc2cu_##name(const Descriptor &data, const Descriptor *bytes) {                                   \
        const Stretch stretch(data, bytes);                                                                 \
        acc_##name##_async(stretch.address, stretch.bytes, no_queue);                                       \
    }                                                                                                       \
    void acc2cu_##name##_async(const Descriptor &data, const Descriptor *bytes, const Descriptor *number) { \
        const Stretch stretch(data, number ? bytes : nullptr);                                              \
        acc_##name##_async(stretch.address, stretch.bytes, (number ? number : bytes)->integer());           \
    }

#define ACC2CU_MEMCPY(name, to_operand, from_operand)                                                         \
    void acc2cu_##name##_async(const Descriptor &to, const Descriptor &from, const Descriptor &bytes,         \
                               const Descriptor *number) {                                                    \
        acc_##name##_async(to_operand, from_operand, bytes.integer(), number ? number->integer() : no_queue); \
    }                                                                                                         \
    void acc2cu_##name(const Descriptor &to, const Descriptor &from, const Descriptor &bytes) {               \
        acc2cu_##name##_async(to, from, bytes, nullptr);                                                      \
    }

extern "C" {

ACC2CU_ON_DATA(copyin)
ACC2CU_ON_DATA(create)
ACC2CU_ON_DATA(copyout)
ACC2CU_ON_DATA(copyout_finalize)
ACC2CU_ON_DATA(delete)
ACC2CU_ON_DATA(delete_finalize)
ACC2CU_ON_DATA(update_device)
ACC2CU_ON_DATA(update_self)
ACC2CU_MEMCPY(memcpy_to_device, device_operand(to), Stretch(from, &bytes).address)
ACC2CU_MEMCPY(memcpy_from_device, Stretch(to, &bytes).address, device_operand(from))
ACC2CU_MEMCPY(memcpy_device, device_operand(to), device_operand(from))

int acc2cu_is_present(const Descriptor &data, const Descriptor *bytes) {
    const Stretch stretch(data, bytes);
    return acc_is_present(stretch.address, stretch.bytes);
}

void acc2cu_map_data(const Descriptor &host, const Descriptor &device, const Descriptor &bytes) {
    acc_map_data(Stretch(host, &bytes).address, device_operand(device), bytes.integer());
}

void acc2cu_unmap_data(const Descriptor &host) { acc_unmap_data(Stretch(host, nullptr).address); }
void *acc2cu_deviceptr(const Descriptor &host) { return acc_deviceptr(host.address); }
void *acc2cu_hostptr(const Descriptor &device) { return acc_hostptr(device_operand(device)); }
void *acc2cu_malloc(const Descriptor &bytes) { return acc_malloc(bytes.integer()); }
void acc2cu_free(const Descriptor &device) { acc_free(device_operand(device)); }
// The host file attaches a component itself. A launcher follows any other pointer on the host.
void acc2cu_attach(const Descriptor &, const Descriptor *) {}

void acc2cu_memcpy_d2d(const Descriptor &to, const Descriptor &from, const Descriptor &bytes,
                       const Descriptor &to_number, const Descriptor &from_number, const Descriptor *) {
    acc_memcpy_d2d(Stretch(to, &bytes).address, Stretch(from, &bytes).address, bytes.integer(), to_number.integer(),
                   from_number.integer());
}

int acc2cu_get_num_devices(const Descriptor &type) { return acc_get_num_devices(device_type(type)); }
void acc2cu_set_device_type(const Descriptor &type) { acc_set_device_type(device_type(type)); }
void acc2cu_set_device_num(const Descriptor &number, const Descriptor &type) {
    acc_set_device_num(number.integer(), device_type(type));
}
int acc2cu_get_device_num(const Descriptor &type) { return acc_get_device_num(device_type(type)); }
void acc2cu_init(const Descriptor &type) { acc_init(device_type(type)); }
void acc2cu_init_device(const Descriptor &number, const Descriptor &type) {
    acc_init_device(number.integer(), device_type(type));
}
void acc2cu_shutdown(const Descriptor &type) { acc_shutdown(device_type(type)); }
void acc2cu_shutdown_device(const Descriptor &number, const Descriptor &type) {
    acc_shutdown_device(number.integer(), device_type(type));
}
int acc2cu_async_test_device(const Descriptor &number, const Descriptor &device) {
    return acc_async_test_device(number.integer(), device.integer());
}
int acc2cu_async_test_all_device(const Descriptor &device) { return acc_async_test_all_device(device.integer()); }
void acc2cu_wait_device(const Descriptor &number, const Descriptor &device) {
    acc_wait_device(number.integer(), device.integer());
}
void acc2cu_wait_device_async(const Descriptor &number, const Descriptor &waiter, const Descriptor &device) {
    acc_wait_device_async(number.integer(), waiter.integer(), device.integer());
}
void acc2cu_wait_all_device(const Descriptor &device) { acc_wait_all_device(device.integer()); }
void acc2cu_wait_all_device_async(const Descriptor &waiter, const Descriptor &device) {
    acc_wait_all_device_async(waiter.integer(), device.integer());
}
int acc2cu_on_device(const Descriptor &type) { return acc_on_device(device_type(type)); }
int acc2cu_async_test(const Descriptor &number) { return acc_async_test(number.integer()); }
void acc2cu_wait(const Descriptor &number) { acc_wait(number.integer()); }
// Positions count from 1.
int acc2cu_wait_any(const Descriptor &count, const Descriptor &numbers, const Descriptor *device) {
    std::vector<int> queues;
    for (Descriptor number = numbers; (long)queues.size() < count.integer();) {
        queues.push_back(number.integer());
        number.address = (char *)number.address + (numbers.rank ? numbers.dimensions[0].stride_bytes : 0);
    }
    const int position = acc_wait_any_device(queues.size(), queues.data(), device ? device->integer() : -1);
    return position < 0 ? position : position + 1;
}
void acc2cu_wait_async(const Descriptor &number, const Descriptor &waiter) {
    acc_wait_async(number.integer(), waiter.integer());
}
void acc2cu_wait_all_async(const Descriptor &waiter) { acc_wait_all_async(waiter.integer()); }
void acc2cu_set_default_async(const Descriptor &number) { acc_set_default_async(number.integer()); }
void *acc2cu_get_cuda_stream(const Descriptor &number) { return acc_get_cuda_stream(number.integer()); }
void acc2cu_set_cuda_stream(const Descriptor &number, const Descriptor &stream) {
    acc_set_cuda_stream(number.integer(), (void *)stream.integer());
}

size_t acc2cu_get_property(const Descriptor &number, const Descriptor &type, const Descriptor &property) {
    return acc_get_property(number.integer(), device_type(type), (acc_device_property_t)property.integer());
}

void acc2cu_get_property_string(const Descriptor &number, const Descriptor &type, const Descriptor &property,
                                const Descriptor &out) {
    const char *text =
        acc_get_property_string(number.integer(), device_type(type), (acc_device_property_t)property.integer());
    memset(out.address, ' ', out.element_bytes);
    if (text) memcpy(out.address, text, min(strlen(text), out.element_bytes));
}
}

}  // namespace acc2cu
