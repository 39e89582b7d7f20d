// The memory in which one launch keeps the local arrays that are too big for a thread's stack.
#pragma once

#include "../launch/launcher.h"

namespace acc2cu {

// Where a kernel finds its teams' copies of an array.
template <class T> struct TeamCopies {
    // Null if they lie in the block's dynamic shared memory, this many bytes into it.
    T *in_workspace;
    int shared_offset;
};

// A launcher names each array with the elements of one copy. `allocate` then takes one piece of the pool for all.
class Workspace {
public:
    template <class T> struct OfThreads {
        const Workspace &workspace;
        long offset;
        T *get() const { return (T *)workspace.part(offset); }
    };
    template <class T> struct OfTeams {
        OfThreads<T> part;
        bool is_shared;
        TeamCopies<T> get() const { return {is_shared ? nullptr : part.get(), is_shared ? (int)part.offset : 0}; }
    };

    // The kernel is compiled for that many `threads` in a block. One with teams may get a smaller `block`, whose rows
    // they are.
    template <class... Parameters>
    Workspace(Region &region, void (*kernel)(Parameters...), int threads, dim3 block = 0)
        : region(region), kernel((const void *)kernel), threads(threads), block(block.x ? block : dim3(threads)) {}
    Workspace(const Workspace &) = delete;
    ~Workspace();

    template <class T> OfThreads<T> for_threads(const char *name, long count) {
        return {*this, reserve(name, count * threads * sizeof(T))};
    }
    template <class T> OfTeams<T> for_teams(const char *name, long count) {
        const long bytes = count * block.y * sizeof(T), offset = reserve_shared(bytes);
        return {{*this, offset < 0 ? reserve(name, bytes) : offset}, offset >= 0};
    }

    // Returns `grid`, cut down to the blocks that run at once and have room. The kernel's launch must come next.
    dim3 allocate(dim3 grid);

private:
    // These return an offset within one block's bytes. It is negative if shared memory has no room.
    long reserve(const char *name, long bytes);
    long reserve_shared(long bytes);
    long ask_for_shared() const;
    char *part(long offset) const { return memory + offset * blocks; }

    Region &region;
    const void *const kernel;
    const int threads;
    const dim3 block;
    long block_bytes = 0, shared_bytes = 0, granted_bytes = 0, blocks = 0;
    // A failure names this array.
    const char *largest = nullptr;
    long largest_bytes = -1;
    char *memory = nullptr;
};

}  // namespace acc2cu
