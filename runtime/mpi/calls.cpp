// Stands between a program and an MPI library that cannot take device memory.
//
// Each function here hides MPI's own, gives it host copies of the device buffers, and calls it.
#include "messages.h"

namespace acc2cu::mpi {
namespace {

using Staged = std::list<StagedBuffer>;

// The buffers of calls that have not completed, by their requests.
struct Pending {
    std::mutex mutex;
    std::multimap<std::pair<Binding, size_t>, Staged> by_request;
};

Pending &pending() {
    static Pending &all = *new Pending;
    return all;
}

size_t request_at(Binding binding, Word requests, int at) {
    // MPICH and its descendants have this function, and integers for handles.
    static const bool has_pointers = !dlsym(RTLD_DEFAULT, "MPIR_Dup_fn");
    return binding == c && has_pointers ? ((const size_t *)requests)[at] : ((const unsigned *)requests)[at];
}

bool needs_staging(Word address) {
    if (!has_used_device()) return false;
#ifndef ACC2CU_EMULATOR
    static const auto supports_cuda = (int (*)())dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    if (supports_cuda && supports_cuda()) return false;
#endif
    return space_of(address) == Space::device;
}

bool is_used_here(const Buffer &buffer, const Call &call, Binding binding, const Word *words) {
    if (buffer.owner == any_rank || call.communicator == none || call.root == none) return true;
    int rank = 0;
    ask(binding, "Comm_rank", words[call.communicator], &rank);
    return rank == integer(binding, words[call.root]);
}

template <class Forward> int transfer(const Call &call, Binding binding, Word *words, Forward forward) {
    Staged staged;
    for (const Buffer &buffer : call.buffers) {
        if (!needs_staging(words[buffer.address]) || !is_used_here(buffer, call, binding, words)) continue;
        const Range elements = elements_of(buffer, call, binding, words);
        if (elements.first <= elements.last) staged.emplace_back(buffer, elements, binding, words);
    }
    const int error = forward();
    if (call.request == none) {
        for (StagedBuffer &buffer : staged) buffer.deliver();
    } else if (!staged.empty()) {
        std::lock_guard<std::mutex> lock(pending().mutex);
        pending().by_request.emplace(std::pair(binding, request_at(binding, words[call.request], 0)),
                                     std::move(staged));
    }
    return error;
}

// The places of a call's requests, and of their number.
struct Completion {
    int requests, count = none;
};

// MPI overwrites the handle of each request that it completes.
template <class Forward> int transfer(Completion call, Binding binding, Word *words, Forward forward) {
    std::vector<size_t> before(call.count == none ? 1 : max(0, integer(binding, words[call.count])));
    for (size_t at = 0; at < before.size(); at++) before[at] = request_at(binding, words[call.requests], at);
    const int error = forward();
    std::lock_guard<std::mutex> lock(pending().mutex);
    for (size_t at = 0; at < before.size(); at++) {
        if (request_at(binding, words[call.requests], at) == before[at]) continue;
        auto completed = pending().by_request.extract({binding, before[at]});
        if (completed.empty()) continue;
        for (StagedBuffer &buffer : completed.mapped()) buffer.deliver();
    }
    return error;
}

// A call whose buffer must outlive it in ways that a copy cannot follow.
struct Refusal {
    const char *name;
};

template <class Forward> int transfer(Refusal call, Binding, Word *words, Forward forward) {
    if (needs_staging(words[0]))
        fail(no_site,
             "%s got device memory, which this MPI library cannot take; pass the host's copy, after an `update self`",
             call.name);
    return forward();
}

template <size_t... at> int call_with(void *function, const Word *words, std::index_sequence<at...>) {
    return ((int (*)(std::decay_t<decltype(words[at])>...))function)(words[at]...);
}

template <class Kind, class... Words>
int intercept(const Kind &kind, Binding binding, void *function, Words... arguments) {
    if (!function) fail(no_site, "the program calls MPI, but no shared MPI library is loaded");
    Word words[] = {arguments...};
    return transfer(kind, binding, words,
                    [&] { return call_with(function, words, std::index_sequence_for<Words...>()); });
}

Call to_one(Use use, int request = none) { return {{{use, 0, 1, 2}}, none, none, request}; }
Call reduction(int request = none) { return {{{sends, 0, 2, 3}, {receives, 1, 2, 3}}, none, none, request}; }
Call reduction_to_root(int request = none) {
    return {{{sends, 0, 2, 3}, {receives, 1, 2, 3, one_block, only_root}}, 6, 5, request};
}

// The arguments are a buffer to send, one to receive, a root if either is only the root's, and the communicator.
Call exchange(Length sent, Owner sender, Length received, Owner receiver, bool has_request = false) {
    const int second = 3 + (sent == listed_blocks), rest = second + 3 + (received == listed_blocks);
    const int communicator = rest + (sender == only_root || receiver == only_root);
    const std::vector<Buffer> buffers = {{sends, 0, 1, second - 1, sent, sender},
                                         {receives, second, second + 1, rest - 1, received, receiver}};
    return {buffers, communicator, rest, has_request ? communicator + 1 : none};
}

}  // namespace

#define WORDS_2(T) T a, T b
#define WORDS_3(T) WORDS_2(T), T d
#define WORDS_4(T) WORDS_3(T), T e
#define WORDS_5(T) WORDS_4(T), T f
#define WORDS_6(T) WORDS_5(T), T g
#define WORDS_7(T) WORDS_6(T), T h
#define WORDS_8(T) WORDS_7(T), T i
#define WORDS_9(T) WORDS_8(T), T j
#define WORDS_12(T) WORDS_9(T), T k, T l, T m
#define LIST(...) __VA_ARGS__
// Weak, so that a profiler's own versions link.
#define ENTRY(symbol, binding, parameters, arguments, ...)    \
    extern "C" __attribute__((weak)) int symbol parameters {  \
        static void *const own = dlsym(RTLD_NEXT, #symbol);   \
        static const auto kind = __VA_ARGS__;                 \
        return intercept(kind, binding, own, LIST arguments); \
    }
#define CALL(Name, name, count, ...)                                                                        \
    ENTRY(MPI_##Name, c, (WORDS_##count(Word)), (WORDS_##count()), __VA_ARGS__)                             \
    ENTRY(mpi_##name##_, fortran, (WORDS_##count(Word), Word error), (WORDS_##count(), error), __VA_ARGS__) \
    ENTRY(mpi_##name##_f08_, fortran, (WORDS_##count(Word), Word error), (WORDS_##count(), error), __VA_ARGS__)

CALL(Send, send, 6, to_one(sends))
CALL(Ssend, ssend, 6, to_one(sends))
CALL(Bsend, bsend, 6, to_one(sends))
CALL(Rsend, rsend, 6, to_one(sends))
CALL(Recv, recv, 7, to_one(receives))
CALL(Isend, isend, 7, to_one(sends, 6))
CALL(Issend, issend, 7, to_one(sends, 6))
CALL(Irecv, irecv, 7, to_one(receives, 6))
CALL(Sendrecv, sendrecv, 12, Call{{{sends, 0, 1, 2}, {receives, 5, 6, 7}}})
CALL(Sendrecv_replace, sendrecv_replace, 9, to_one(receives))

CALL(Bcast, bcast, 5, to_one(receives))
CALL(Ibcast, ibcast, 6, to_one(receives, 5))
CALL(Reduce, reduce, 7, reduction_to_root())
CALL(Ireduce, ireduce, 8, reduction_to_root(7))
CALL(Allreduce, allreduce, 6, reduction())
CALL(Iallreduce, iallreduce, 7, reduction(6))
CALL(Scan, scan, 6, reduction())
CALL(Exscan, exscan, 6, reduction())
CALL(Gather, gather, 8, exchange(one_block, any_rank, block_per_rank, only_root))
CALL(Gatherv, gatherv, 9, exchange(one_block, any_rank, listed_blocks, only_root))
CALL(Scatter, scatter, 8, exchange(block_per_rank, only_root, one_block, any_rank))
CALL(Scatterv, scatterv, 9, exchange(listed_blocks, only_root, one_block, any_rank))
CALL(Allgather, allgather, 7, exchange(one_block, any_rank, block_per_rank, any_rank))
CALL(Allgatherv, allgatherv, 8, exchange(one_block, any_rank, listed_blocks, any_rank))
CALL(Alltoall, alltoall, 7, exchange(block_per_rank, any_rank, block_per_rank, any_rank))
CALL(Ialltoall, ialltoall, 8, exchange(block_per_rank, any_rank, block_per_rank, any_rank, true))
CALL(Alltoallv, alltoallv, 9, exchange(listed_blocks, any_rank, listed_blocks, any_rank))

CALL(Wait, wait, 2, Completion{0})
CALL(Test, test, 3, Completion{0})
CALL(Waitall, waitall, 3, Completion{1, 0})
CALL(Waitany, waitany, 4, Completion{1, 0})
CALL(Waitsome, waitsome, 5, Completion{1, 0})
CALL(Testall, testall, 4, Completion{1, 0})
CALL(Testany, testany, 5, Completion{1, 0})
CALL(Testsome, testsome, 5, Completion{1, 0})

CALL(Send_init, send_init, 7, Refusal{"MPI_Send_init"})
CALL(Recv_init, recv_init, 7, Refusal{"MPI_Recv_init"})
CALL(Win_create, win_create, 6, Refusal{"MPI_Win_create"})
CALL(Put, put, 8, Refusal{"MPI_Put"})
CALL(Get, get, 8, Refusal{"MPI_Get"})
CALL(Pack, pack, 7, Refusal{"MPI_Pack"})

}  // namespace acc2cu::mpi
