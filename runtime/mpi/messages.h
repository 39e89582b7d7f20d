// Host copies of message buffers that lie on the device.
//
// It needs no mpi.h, and so serves any MPI: each argument of a call fits one word, and handles stay opaque.
#pragma once

#include <dlfcn.h>

#include <cctype>
#include <cstring>

#include "../internal.h"

namespace acc2cu::mpi {

using Word = void *;

// Fortran passes every argument by its address, and an error code last.
enum Binding { c, fortran };

inline int integer(Binding binding, Word word) { return binding == c ? (int)(size_t)word : *(const int *)word; }

// Calls one of MPI's inquiries about a handle.
template <class... Results> void ask(Binding binding, const char *name, Word handle, Results *...results) {
    std::string symbol = std::string("PMPI_") + name;
    if (binding == fortran) {
        for (char &letter : symbol) letter = (char)tolower(letter);
        symbol += '_';
    }
    void *function = dlsym(RTLD_DEFAULT, symbol.c_str());
    if (!function)
        fail(no_site, "the MPI library has no %s, so device memory cannot be a message buffer", symbol.c_str());
    int error = 0;
    ((void (*)(Word, Results *..., int *))function)(handle, results..., &error);
}

enum Use { sends, receives };
enum Owner { any_rank, only_root };
enum Length { one_block, block_per_rank, listed_blocks };

// The numbers are places among a call's arguments. Listed blocks have their displacements after their counts.
struct Buffer {
    Use use;
    int address, count, type;
    Length length = one_block;
    Owner owner = any_rank;
};

constexpr int none = -1;

struct Call {
    std::vector<Buffer> buffers;
    int communicator = none, root = none, request = none;
};

// The elements of a datatype that a buffer has, from `first` to `last`.
inline Range elements_of(const Buffer &buffer, const Call &call, Binding binding, const Word *words) {
    int ranks = 1;
    if (buffer.length != one_block) ask(binding, "Comm_size", words[call.communicator], &ranks);
    if (buffer.length != listed_blocks) return {0, (long)integer(binding, words[buffer.count]) * ranks - 1};
    const int *counts = (const int *)words[buffer.count], *starts = (const int *)words[buffer.count + 1];
    Box all;
    for (int rank = 0; rank < ranks; rank++) {
        const Range block = {starts[rank], (long)starts[rank] + counts[rank] - 1};
        all.add(&block, 1);
    }
    return all.empty ? Range{0, -1} : all.ranges[0];
}

class StagedBuffer {
public:
    // Points the call's argument at the copy.
    StagedBuffer(const Buffer &buffer, Range elements, Binding binding, Word *words) : use(buffer.use) {
        long lower = 0, step = 0, start = 0, length = 0;
        int size = 0;
        ask(binding, "Type_get_extent", words[buffer.type], &lower, &step);
        ask(binding, "Type_get_true_extent", words[buffer.type], &start, &length);
        ask(binding, "Type_size", words[buffer.type], &size);
        const long begin = start + min(elements.first * step, elements.last * step);
        device = (char *)words[buffer.address] + begin;
        bytes = download(start + max(elements.first * step, elements.last * step) + length - begin);
        if (use == receives && (size != step || size != length || buffer.length == listed_blocks)) before = bytes;
        words[buffer.address] = (Word)((size_t)bytes.data() - begin);
    }

    // Once the call has completed.
    void deliver() {
        if (use == sends) return;
        // Another message, or a kernel, may have filled the gaps since.
        const std::vector<char> now = download(before.size());
        for (size_t at = 0; at < before.size(); at++)
            if (bytes[at] == before[at]) bytes[at] = now[at];
        check(cudaMemcpy(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice), no_site,
              "copying a message to the device");
    }

private:
    std::vector<char> download(size_t count) const {
        std::vector<char> copy(count);
        if (count)
            check(cudaMemcpy(copy.data(), device, count, cudaMemcpyDeviceToHost), no_site,
                  "copying a message from the device");
        return copy;
    }

    Use use;
    char *device;
    // `before` is empty unless the message leaves gaps.
    std::vector<char> bytes, before;
};

}  // namespace acc2cu::mpi
