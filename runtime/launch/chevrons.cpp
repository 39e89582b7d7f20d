// Chevron launches. The call gives its configuration first, and then calls the kernel's host procedure.
#include <optional>
#include <string>

#include "../internal.h"
#include "chevrons.h"

namespace acc2cu {

namespace {

constexpr long not_given = -1;

struct Configuration {
    dim3 grid, block;
    long shared_bytes;
    cudaStream_t stream;
};
thread_local std::optional<Configuration> pending;

// An integer of any kind, or a `dim3`. What no launch can take stays so.
dim3 size_of(const Descriptor &size) {
    if (size.element_bytes == sizeof(dim3)) return *(const dim3 *)size.address;
    return size.integer() > 2147483647 ? 0 : (unsigned)max(size.integer(), 0L);
}

std::map<std::string, const void *> &kernels_by_name() {
    static auto &all = *new std::map<std::string, const void *>;
    return all;
}

}  // namespace

KernelName::KernelName(const char *name, const void *kernel) { kernels_by_name()[name] = kernel; }

const void *kernel_named(const Descriptor &name) {
    const auto found = kernels_by_name().find({(const char *)name.address, name.element_bytes});
    return found == kernels_by_name().end() ? nullptr : found->second;
}

const Site *&latest_chevron_launch() {
    static thread_local const Site *site = nullptr;
    return site;
}

Launch::Launch(const Site &site) : site(site) {
    if (!pending) fail(site, "this kernel was called without chevrons");
    use_device(site);
    grid = pending->grid;
    block = pending->block;
    given_bytes = pending->shared_bytes;
    stream = pending->stream;
    pending.reset();
    latest_chevron_launch() = &site;
}

void Launch::reserve_stack() const { acc2cu::reserve_stack(site); }
void Launch::reserve_heap() const { acc2cu::reserve_heap(site); }

size_t Launch::prepare(const void *kernel) const {
    // A launch that names a stream must give some bytes, and 0 is how programs leave them out there.
    if (given_bytes > 0 && given_bytes < unpadded_bytes)
        fail(site, "the launch of '%s' gives %ld bytes of shared memory, but its automatic arrays need %ld",
             site.procedure, given_bytes, padded_bytes);
    const long bytes = max(given_bytes, padded_bytes);
    // A kernel must ask for more than its static arrays leave of 48 KB. If the card has less, the launch fails.
    cudaFuncAttributes attributes;
    if (bytes > 0 && !cudaFuncGetAttributes(&attributes, kernel) && bytes > attributes.maxDynamicSharedSizeBytes)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    return bytes;
}

void Launch::download(void *host, const void *device, size_t bytes) const {
    check(cudaMemcpy(host, device, bytes, cudaMemcpyDefault), site, "reading the size of a shared array");
}

}  // namespace acc2cu

extern "C" void acc2cu_chevrons(const acc2cu::Descriptor &grid, const acc2cu::Descriptor &block,
                                const acc2cu::Descriptor *bytes, const acc2cu::Descriptor *stream) {
    acc2cu::pending = {acc2cu::size_of(grid), acc2cu::size_of(block), bytes ? bytes->integer() : acc2cu::not_given,
                       stream ? (cudaStream_t)stream->integer() : acc2cu::default_stream()};
}
