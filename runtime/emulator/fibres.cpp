// Runs a grid: blocks one after another, and a block's threads as fibres, both in shuffled order.
//
// A fibre goes on to the next thread when its own ends, so a kernel without barriers needs only one.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include "emulator.h"

__thread dim3 threadIdx, blockIdx, blockDim, gridDim;

// The fortified longjmp refuses to change stacks.
extern "C" [[noreturn]] void acc2cu_switch_stack(jmp_buf, int) __asm__("_longjmp");

namespace acc2cu::emulator {

namespace {

// The lowest part of each stack is closed, to catch an overflow.
constexpr size_t most_threads = 1024, stack_bytes = 704 << 10, guard_bytes = 64 << 10;
constexpr unsigned lanes_per_warp = 32;

enum class Exchange { shuffle, vote, barrier };

struct Fibre {
    jmp_buf context;
    bool started = false;
    unsigned thread = 0, lanes = 0, ballot = 0;
    int offered = 0, received = 0, source_lane = 0;
    Exchange kind = Exchange::shuffle;
    // The call at which it asks which lanes are with it.
    const void *place = nullptr;
};

struct Warp {
    unsigned arrived = 0, ended = 0;
    Fibre *fibres[lanes_per_warp];
};

dim3 position(unsigned long index, dim3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y), unsigned(index / size.x / size.y)};
}

// There is one, and whoever runs a grid holds the machine's lock.
class Scheduler {
public:
    static Scheduler &get() {
        static Scheduler &only = *new Scheduler;
        return only;
    }

    Fault run(dim3 grid, dim3 block, size_t shared_bytes, const Call &kernel, int device) {
        if (stacks == MAP_FAILED) return {cudaErrorLaunchFailure, "the emulator could not reserve its stacks"};
        gridDim = grid;
        blockDim = block;
        call = kernel;
        order.resize(block.x * block.y * block.z);
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), random);

        // A step that shares no factor with the count visits every block once.
        const unsigned long blocks = (unsigned long)grid.x * grid.y * grid.z;
        unsigned long next = random() % blocks, step = 1 + random() % blocks;
        while (std::gcd(step, blocks) != 1) step++;
        watch_accesses({(size_t)stacks, (size_t)stacks + most_threads * stack_bytes},
                       {(size_t)call.closure, (size_t)call.closure + call.closure_bytes},
                       {(size_t)shared, (size_t)shared + shared_bytes}, device);
        // The handler of an overflow needs a stack of its own.
        handle_segmentation_faults();
        const stack_t for_signals = {signal_stack, 0, sizeof signal_stack};
        stack_t earlier;
        sigaltstack(&for_signals, &earlier);
        for (unsigned long done = 0; done < blocks && !fault.code; done++, next = (next + step) % blocks) {
            blockIdx = position(next, grid);
            poison(shared, shared_bytes);
            run_block();
        }
        sigaltstack(&earlier, nullptr);
        stop_watching();
        return fault;
    }

    // Returns for how many of the block's threads `holds` does.
    int barrier(bool holds) {
        votes += holds;
        at_barrier.push_back(current);
        suspend();
        return current->received;
    }

    // Waits until the `lanes` that have not ended make the same kind of call with the same mask. Each then has the
    // value of its `source`, and the ballot of all.
    const Fibre &exchange(Exchange kind, unsigned lanes, int value, int source) {
        Fibre &me = *current;
        Warp &warp = warps[me.thread / lanes_per_warp];
        const unsigned lane = me.thread % lanes_per_warp;
        me.offered = value;
        me.lanes = lanes;
        me.kind = kind;
        me.source_lane = source < 0 ? lane : source % lanes_per_warp;
        if (!(lanes >> lane & 1)) trap(cudaErrorLaunchFailure, "is left out of its own mask, %08x", lanes);
        warp.fibres[lane] = &me;
        warp.arrived |= 1u << lane;
        release(warp, me);
        suspend();
        return me;
    }

    // Waits until no other thread can go on. Returns the lanes that have then come to the same `place`.
    unsigned gather(const void *place) {
        current->place = place;
        gathering.push_back(current);
        suspend();
        return current->ballot;
    }

    void give_way() {
        ready.push_back(current);
        suspend();
    }

    bool is_guard(const void *address) const {
        const size_t offset = (size_t)address - (size_t)stacks;
        return offset < most_threads * stack_bytes && offset % stack_bytes < guard_bytes;
    }

    char *shared_memory() { return shared; }

    [[noreturn]] void abandon(cudaError_t code, const char *what) {
        char text[512];
        snprintf(text, sizeof text, "thread (%u,%u,%u) of block (%u,%u,%u) %s", threadIdx.x, threadIdx.y, threadIdx.z,
                 blockIdx.x, blockIdx.y, blockIdx.z, what);
        fault = {code, text};
        acc2cu_switch_stack(home, 1);
    }

private:
    Scheduler() : fibres(most_threads), warps(most_threads / lanes_per_warp) {
        stacks = (char *)mmap(nullptr, most_threads * stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (const char *seed = getenv("ACC2CU_EMULATOR_SEED")) random.seed(strtoul(seed, nullptr, 10));
    }

    // The lanes that `waiter` still lacks.
    static unsigned missing(const Warp &warp, const Fibre &waiter) {
        unsigned lanes = waiter.lanes & ~warp.ended;
        for (unsigned lane = 0; lane < lanes_per_warp; lane++)
            if ((warp.arrived & lanes) >> lane & 1 && warp.fibres[lane]->lanes == waiter.lanes &&
                warp.fibres[lane]->kind == waiter.kind)
                lanes &= ~(1u << lane);
        return lanes;
    }

    std::string describe_deadlock() const {
        const Warp &warp = *std::find_if(warps.begin(), warps.end(), [](const Warp &warp) { return warp.arrived; });
        const Fibre &waiter = *warp.fibres[__builtin_ctz(warp.arrived)];
        const unsigned absent = missing(warp, waiter);
        const char *const kinds[] = {"a shuffle", "a vote", "a barrier of the warp"};
        char text[256];
        snprintf(text, sizeof text,
                 "deadlock in block (%u,%u,%u): warp %u waits at %s with the mask %08x, but its lanes %08x wait at %s",
                 blockIdx.x, blockIdx.y, blockIdx.z, waiter.thread / lanes_per_warp, kinds[(int)waiter.kind],
                 waiter.lanes, absent, warp.arrived & absent ? "another call, or with another mask" : "syncthreads");
        return text;
    }

    void release(Warp &warp, const Fibre &waiter) {
        const unsigned lanes = waiter.lanes & ~warp.ended;
        if ((warp.arrived & lanes) != lanes || missing(warp, waiter)) return;
        warp.arrived &= ~lanes;
        unsigned ballot = 0;
        for (unsigned lane = 0; lane < lanes_per_warp; lane++)
            if (lanes >> lane & 1 && warp.fibres[lane]->offered) ballot |= 1u << lane;
        for (unsigned lane = 0; lane < lanes_per_warp; lane++) {
            if (!(lanes >> lane & 1)) continue;
            Fibre &fibre = *warp.fibres[lane];
            fibre.ballot = ballot;
            if (lanes >> fibre.source_lane & 1)
                fibre.received = warp.fibres[fibre.source_lane]->offered;
            else
                poison(&fibre.received, sizeof fibre.received);
            ready.push_back(&fibre);
        }
    }

    void release_gathered() {
        for (Fibre *fibre : gathering) {
            fibre->ballot = 0;
            for (const Fibre *other : gathering)
                if (other->place == fibre->place && other->thread / lanes_per_warp == fibre->thread / lanes_per_warp)
                    fibre->ballot |= 1u << other->thread % lanes_per_warp;
        }
        ready.swap(gathering);
    }

    void end_thread(unsigned thread) {
        finished++;
        Warp &warp = warps[thread / lanes_per_warp];
        warp.ended |= 1u << thread % lanes_per_warp;
        for (unsigned lane = 0; warp.arrived && lane < lanes_per_warp; lane++)
            if (warp.arrived >> lane & 1) release(warp, *warp.fibres[lane]);
    }

    void run_block() {
        for (size_t first = 0; first < order.size(); first += lanes_per_warp)
            warps[first / lanes_per_warp].ended =
                order.size() - first < lanes_per_warp ? ~0u << (order.size() - first) : 0;
        std::rotate(order.begin(), order.begin() + random() % order.size(), order.end());
        begun = finished = 0;
        size_t fibres_used = 0;
        while (finished < order.size() && !fault.code) {
            if (!ready.empty()) {
                std::swap(ready[random() % ready.size()], ready.back());
                Fibre &fibre = *ready.back();
                ready.pop_back();
                resume(fibre);
            } else if (begun < order.size()) {
                resume(fibres[fibres_used++]);
            } else if (!gathering.empty()) {
                release_gathered();
            } else if (at_barrier.size() == order.size() - finished) {
                for (Fibre *fibre : at_barrier) fibre->received = votes;
                votes = 0;
                ready.swap(at_barrier);
            } else {
                fault = {cudaErrorLaunchFailure, describe_deadlock()};
            }
        }
    }

    __attribute__((noinline)) void resume(Fibre &fibre) {
        current = &fibre;
        threadIdx = position(fibre.thread, blockDim);
        if (_setjmp(home)) return;
        if (current->started) acc2cu_switch_stack(current->context, 1);
        current->started = true;
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = stacks + (current - fibres.data()) * stack_bytes;
        context.uc_stack.ss_size = stack_bytes;
        mprotect(context.uc_stack.ss_sp, guard_bytes, PROT_NONE);
        makecontext(&context, [] { get().serve(); }, 0);
        setcontext(&context);
    }

    __attribute__((noinline)) void suspend() {
        if (!_setjmp(current->context)) acc2cu_switch_stack(home, 1);
    }

    [[noreturn]] void serve() {
        for (;; suspend()) {
            while (begun < order.size()) {
                current->thread = order[begun++];
                threadIdx = position(current->thread, blockDim);
                call.run(call.closure);
                end_thread(current->thread);
            }
        }
    }

    std::vector<Fibre> fibres;
    std::vector<Warp> warps;
    std::vector<Fibre *> ready, at_barrier, gathering;
    std::vector<unsigned> order;
    size_t begun = 0, finished = 0;
    int votes = 0;
    alignas(16) char shared[most_shared_bytes];
    alignas(16) char signal_stack[64 << 10];
    Fibre *current = nullptr;
    Call call{};
    jmp_buf home;
    char *stacks;
    std::mt19937_64 random;
    Fault fault;
};

}  // namespace

Fault run_grid(dim3 grid, dim3 block, size_t shared_bytes, const Call &call, int device) {
    return Scheduler::get().run(grid, block, shared_bytes, call, device);
}

bool is_past_a_stack(const void *address) { return is_in_kernel() && Scheduler::get().is_guard(address); }

void give_way() { Scheduler::get().give_way(); }

char *dynamic_shared_memory() { return Scheduler::get().shared_memory(); }

void trap(cudaError_t code, const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    Scheduler::get().abandon(code, what);
}

}  // namespace acc2cu::emulator

using acc2cu::emulator::Exchange;
using acc2cu::emulator::Scheduler;

void __syncthreads() { Scheduler::get().barrier(false); }
int __syncthreads_count(int holds) { return Scheduler::get().barrier(holds); }
int __shfl_sync(unsigned lanes, int value, int source) {
    return Scheduler::get().exchange(Exchange::shuffle, lanes, value, source).received;
}
unsigned __ballot_sync(unsigned lanes, int holds) {
    return Scheduler::get().exchange(Exchange::vote, lanes, holds, -1).ballot;
}
unsigned __activemask() { return Scheduler::get().gather(__builtin_return_address(0)); }
void __syncwarp(unsigned lanes) { Scheduler::get().exchange(Exchange::barrier, lanes, 0, -1); }
void __trap() { acc2cu::emulator::trap(cudaErrorLaunchFailure, "traps"); }
long long clock64() { return std::chrono::steady_clock::now().time_since_epoch().count(); }
