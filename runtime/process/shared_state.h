// State of which a process has one, however many of its shared libraries hold a copy of the runtime.
//
// GCC marks the static variables of a template as unique, and the loader then joins them even between libraries that
// cannot see each other. So T must not be in an unnamed namespace.
#pragma once

// acc2cu sets it to a digest of the runtime's sources and target, which keeps unlike copies apart.
#ifndef ACC2CU_RUNTIME_DIGEST
#define ACC2CU_RUNTIME_DIGEST 0
#endif

namespace acc2cu {

// It is never destroyed, since regions may run while the program exits.
template <class T, unsigned long = ACC2CU_RUNTIME_DIGEST> T &one_per_process() {
    static T &only = *new T;
    return only;
}

// It needs no memory from the heap, so `free` may use it at any time.
template <class T, unsigned long = ACC2CU_RUNTIME_DIGEST> T &static_one_per_process() {
    static T only;
    return only;
}

template <class T, unsigned long = ACC2CU_RUNTIME_DIGEST> T &one_per_thread() {
    static_assert(__has_trivial_destructor(T), "a thread's variables are destroyed before the exit handlers run");
    static thread_local T only;
    return only;
}

}  // namespace acc2cu
