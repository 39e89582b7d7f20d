// The functions of module cudafor that differ from CUDA's own. Any argument that may be of several
// kinds or ranks arrives as a descriptor.
#include <cstring>

#include "../include/openacc.h"
#include "../internal.h"

namespace acc2cu {

struct DefaultStream {
    cudaStream_t stream = nullptr;
};

cudaStream_t &default_stream() { return one_per_thread<DefaultStream>().stream; }

namespace {

using Any = const Descriptor &;

// As in fortran/cudafor.f90.
struct Properties {
    char name[256];
    long memory[8];
    int most_block[3], most_grid[3], attributes[28];
};
struct FunctionAttributes {
    long shared_bytes, constant_bytes, local_bytes;
    int most_threads, registers, ptx_version, binary_version, most_dynamic_shared_bytes;
};

// CUDA's numbers for the attributes that fill `Properties::attributes`, in that order.
constexpr int property_attributes[] = {10, 1,  12, 13, 75, 76, 16, 17, 18, 19, 20, 31, 32, 33,
                                       34, 40, 41, 36, 37, 38, 39, 83, 89, 95, 50, 87, 15, 82};

// Stream 0 is the current device's.
cudaStream_t stream_in(const Descriptor *stream) {
    use_device(no_site);
    return stream ? (cudaStream_t)stream->integer() : default_stream();
}

void *address_in(Any data) { return use_device(no_site), instance_of(data.address); }

const void *kernel_in(Any name) { return use_device(no_site), kernel_named(name); }

// A `c_ptr` stands for the bytes that it points at.
struct Operand {
    void *address;
    size_t element_bytes;

    explicit Operand(Any data)
        : address(data.is_c_pointer() ? *(void **)data.address : address_in(data)),
          element_bytes(data.is_c_pointer() ? 1 : data.element_bytes) {}
};

// Where one operand is typed, counts are in its elements.
size_t element_bytes(Any to, Any from) { return max(Operand(to).element_bytes, Operand(from).element_bytes); }

void require_no_gaps(Any data, const char *function) {
    if (data.has_gaps()) fail(no_site, "%s got a section with gaps; use an assignment", function);
}

// `data` in the shape of `model`, unless it has gaps of its own.
Descriptor shaped_like(Any data, Any model) {
    Any like = data.has_gaps() ? data : model;
    Descriptor shaped = {
        Operand(data).address, like.element_bytes, like.version, like.rank, like.attribute, like.type, {}};
    long bytes = like.element_bytes;
    for (int d = 0; d < like.rank; bytes *= like.extent(d++))
        shaped.dimensions[d] = {0, like.extent(d), data.has_gaps() ? data.dimensions[d].stride_bytes : bytes};
    return shaped;
}

// It waits, as the packed copy that a Fortran compiler makes for such an argument would.
int copy_with_gaps(Any to, Any from, long count) {
    Any model = to.has_gaps() ? to : from;
    long elements = 1;
    for (int d = 0; d < model.rank; d++) elements *= model.extent(d);
    if (count != elements)
        fail(no_site, "cudaMemcpy got a section of %ld elements with gaps, but a count of %ld; use an assignment",
             elements, count);
    if (const cudaError_t error = cudaDeviceSynchronize()) return error;
    assign_section(shaped_like(to, model), shaped_like(from, model));
    return cudaSuccess;
}

}  // namespace

extern "C" {

void acc2cu_error_text(int error, char *text, int length) {
    std::string message = cudaGetErrorString((cudaError_t)error);
    message.resize(length, ' ');
    message.copy(text, length);
}

int acc2cu_set_device(Any number) { return select_device(number.integer()); }

// These concern the current device, which for a rank or under ACC_DEVICE_NUM is not the first.
int acc2cu_get_device(int *number) { return use_device(no_site), cudaGetDevice(number); }
int acc2cu_synchronize() { return use_device(no_site), cudaDeviceSynchronize(); }
int acc2cu_set_cache(cudaFuncCache preference) { return use_device(no_site), cudaDeviceSetCacheConfig(preference); }
int acc2cu_set_flags(unsigned flags) { return use_device(no_site), cudaSetDeviceFlags(flags); }
int acc2cu_set_limit(cudaLimit limit, size_t value) { return use_device(no_site), cudaDeviceSetLimit(limit, value); }
int acc2cu_enable_peer(int peer, unsigned flags) {
    return use_device(no_site), cudaDeviceEnablePeerAccess(peer, flags);
}
int acc2cu_disable_peer(int peer) { return use_device(no_site), cudaDeviceDisablePeerAccess(peer); }
int acc2cu_create_stream(cudaStream_t *stream) { return use_device(no_site), cudaStreamCreate(stream); }
int acc2cu_create_flagged_stream(cudaStream_t *stream, unsigned flags) {
    return use_device(no_site), cudaStreamCreateWithFlags(stream, flags);
}
int acc2cu_create_event(cudaEvent_t *event) { return use_device(no_site), cudaEventCreate(event); }
int acc2cu_create_flagged_event(cudaEvent_t *event, unsigned flags) {
    return use_device(no_site), cudaEventCreateWithFlags(event, flags);
}

// What the pool holds for reuse is free as far as the program can tell.
int acc2cu_memory_info(size_t *free, size_t *total) {
    const size_t idle = idle_pool_bytes(no_site);
    const cudaError_t error = cudaMemGetInfo(free, total);
    return *free += idle, error;
}

int acc2cu_reset_device() {
    const int device = use_device(no_site).number;
    default_stream() = nullptr;
    if (!has_variables_on(device)) return forget_device(device), cudaDeviceReset();
    // Their descriptors would go on pointing at destroyed memory, so the context stays.
    if (const cudaError_t error = cudaDeviceSynchronize()) return error;
    stop_device(no_site, acc_device_nvidia, device);
    reset_allocations(device);
    return cudaGetLastError(), cudaSuccess;
}

int acc2cu_get_properties(Properties &out, Any number) {
    const int device = number.integer();
    cudaDeviceProp found{};
    if (const cudaError_t error = cudaGetDeviceProperties(&found, device)) return error;
    out = {{},
           {(long)found.totalGlobalMem, (long)found.sharedMemPerBlock, (long)found.totalConstMem, (long)found.memPitch,
            (long)found.textureAlignment, (long)found.sharedMemPerMultiprocessor, (long)found.sharedMemPerBlockOptin,
            (long)found.reservedSharedMemPerBlock},
           {found.maxThreadsDim[0], found.maxThreadsDim[1], found.maxThreadsDim[2]},
           {found.maxGridSize[0], found.maxGridSize[1], found.maxGridSize[2]},
           {}};
    memset(out.name, ' ', sizeof out.name);
    memcpy(out.name, found.name, strlen(found.name));
    int *next = out.attributes;
    for (const int attribute : property_attributes) cudaDeviceGetAttribute(next++, (cudaDeviceAttr)attribute, device);
    return cudaSuccess;
}

int acc2cu_stream_query(Any stream) { return cudaStreamQuery(stream_in(&stream)); }
int acc2cu_stream_synchronize(const Descriptor *stream) { return cudaStreamSynchronize(stream_in(stream)); }
int acc2cu_stream_wait_event(Any stream, cudaEvent_t event, Any flags) {
    return cudaStreamWaitEvent(stream_in(&stream), event, flags.integer());
}
int acc2cu_event_record(cudaEvent_t event, const Descriptor *stream) {
    return cudaEventRecord(event, stream_in(stream));
}

int acc2cu_stream_destroy(Any stream) {
    const cudaStream_t doomed = stream_in(&stream);
    forget_stream(doomed);
    unbind_queues(doomed);
    if (default_stream() == doomed) default_stream() = nullptr;
    return cudaStreamDestroy(doomed);
}

int acc2cu_set_default_stream(Any first, const Descriptor *stream) {
    if (stream) return set_stream_of(first.address, stream_in(stream)) ? cudaSuccess : cudaErrorInvalidValue;
    default_stream() = stream_in(&first);
    return cudaSuccess;
}

long acc2cu_get_default_stream(const Descriptor *data) {
    return (long)(data ? stream_of(data->address) : default_stream());
}

// CUDA knows the direction from the addresses.
int acc2cu_memcpy(Any to, Any from, Any count, const Descriptor *) {
    use_device(no_site);
    if (to.has_gaps() || from.has_gaps()) return copy_with_gaps(to, from, count.integer());
    return cudaMemcpy(Operand(to).address, Operand(from).address, count.integer() * element_bytes(to, from),
                      cudaMemcpyDefault);
}

// Where the direction is left out, the stream stands in its place. Only a stream has eight bytes.
static cudaStream_t stream_after(const Descriptor *direction, const Descriptor *stream) {
    return stream_in(stream || !direction || direction->element_bytes != sizeof(long) ? stream : direction);
}

int acc2cu_memcpy_async(Any to, Any from, Any count, const Descriptor *direction, const Descriptor *stream) {
    if (to.has_gaps() || from.has_gaps()) return copy_with_gaps(to, from, count.integer());
    return cudaMemcpyAsync(Operand(to).address, Operand(from).address, count.integer() * element_bytes(to, from),
                           cudaMemcpyDefault, stream_after(direction, stream));
}

// Unlike cudaMemcpy, it comes after the work of both devices.
int acc2cu_memcpy_peer(Any to, Any to_device, Any from, Any from_device, Any count) {
    require_no_gaps(to, "cudaMemcpyPeer"), require_no_gaps(from, "cudaMemcpyPeer");
    return cudaMemcpyPeer(Operand(to).address, to_device.integer(), Operand(from).address, from_device.integer(),
                          count.integer() * element_bytes(to, from));
}

int acc2cu_memcpy_peer_async(Any to, Any, Any from, Any, Any count, const Descriptor *stream) {
    return acc2cu_memcpy_async(to, from, count, nullptr, stream);
}

int acc2cu_memcpy_to_symbol(Any symbol, Any from, Any count, const Descriptor *offset, const Descriptor *) {
    char *const start = (char *)address_in(symbol) + (offset ? offset->integer() * symbol.element_bytes : 0);
    require_no_gaps(from, "cudaMemcpyToSymbol");
    return cudaMemcpy(start, Operand(from).address, count.integer() * symbol.element_bytes, cudaMemcpyDefault);
}

int acc2cu_memcpy_from_symbol(Any to, Any symbol, Any count, const Descriptor *offset, const Descriptor *) {
    const char *const start = (char *)address_in(symbol) + (offset ? offset->integer() * symbol.element_bytes : 0);
    require_no_gaps(to, "cudaMemcpyFromSymbol");
    return cudaMemcpy(Operand(to).address, start, count.integer() * symbol.element_bytes, cudaMemcpyDefault);
}

int acc2cu_memcpy_2d_async(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height,
                           const Descriptor *direction, const Descriptor *stream) {
    const size_t bytes = element_bytes(to, from);
    return cudaMemcpy2DAsync(Operand(to).address, to_pitch.integer() * bytes, Operand(from).address,
                             from_pitch.integer() * bytes, width.integer() * bytes, height.integer(), cudaMemcpyDefault,
                             stream_after(direction, stream));
}

int acc2cu_memcpy_2d(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height, const Descriptor *) {
    const int error = acc2cu_memcpy_2d_async(to, to_pitch, from, from_pitch, width, height, nullptr, nullptr);
    return error ? error : cudaStreamSynchronize(default_stream());
}

int acc2cu_memset_async(Any to, Any value, Any count, const Descriptor *stream) {
    require_no_gaps(to, "cudaMemset");
    const Operand target(to);
    char *const address = (char *)target.address;
    const size_t total = count.integer() * target.element_bytes;
    if (total == 0) return cudaSuccess;
    if (!to.is_c_pointer() && value.element_bytes != target.element_bytes) return cudaErrorInvalidValue;
    cudaError_t error =
        cudaMemcpyAsync(address, value.address, target.element_bytes, cudaMemcpyDefault, stream_in(stream));
    for (size_t done = target.element_bytes; done < total && !error; done *= 2)
        error = cudaMemcpyAsync(address + done, address, min(done, total - done), cudaMemcpyDefault, stream_in(stream));
    return error;
}

int acc2cu_memset(Any to, Any value, Any count) { return acc2cu_memset_async(to, value, count, nullptr); }

int acc2cu_malloc_bytes(void *&memory, Any bytes) {
    memory = allocate_in(Space::device, bytes.integer(), Owner::pointer);
    return memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

int acc2cu_host_alloc(void *&memory, Any bytes, const Descriptor *) {
    memory = allocate_in(Space::pinned, bytes.integer(), Owner::pointer);
    return memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

// Host and device share one space of addresses.
int acc2cu_host_device_pointer(void *&on_device, void *on_host, Any) {
    on_device = on_host;
    return space_of(on_host) == Space::pinned ? cudaSuccess : cudaErrorInvalidValue;
}

int acc2cu_free_bytes(void *memory) { return free_device_memory(memory); }

void *acc2cu_address_of(Any data) { return data.address; }
void *acc2cu_device_address_of(Any data) { return address_in(data); }

int acc2cu_function_attributes(FunctionAttributes &out, Any kernel) {
    cudaFuncAttributes found{};
    const cudaError_t error = cudaFuncGetAttributes(&found, kernel_in(kernel));
    out = {(long)found.sharedSizeBytes,
           (long)found.constSizeBytes,
           (long)found.localSizeBytes,
           found.maxThreadsPerBlock,
           found.numRegs,
           found.ptxVersion,
           found.binaryVersion,
           found.maxDynamicSharedSizeBytes};
    return error;
}

int acc2cu_function_set_attribute(Any kernel, int attribute, Any value) {
    return cudaFuncSetAttribute(kernel_in(kernel), (cudaFuncAttribute)attribute, value.integer());
}

int acc2cu_function_set_cache(Any kernel, int preference) {
    return cudaFuncSetCacheConfig(kernel_in(kernel), (cudaFuncCache)preference);
}

int acc2cu_occupancy(int &blocks, Any kernel, Any threads, Any shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_in(kernel), threads.integer(),
                                                         shared_bytes.integer());
}
}

}  // namespace acc2cu
