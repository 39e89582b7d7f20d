// Lets the program's exit handlers use the device.
//
// Handlers run in the reverse order of their registration, and CUDA's driver registers its own end when it starts.
// So this `atexit`, which the driver does not use, stands in for the C library's. The handlers that it gets before
// then are run from one that is registered afterwards.
#include <cxxabi.h>

#include <cstdlib>

#include "../internal.h"

extern "C" void *__dso_handle;

namespace acc2cu {

struct ExitHandlers {
    std::mutex mutex;
    // Each is null once it has run.
    std::list<void (*)()> early;
    bool has_cuda_started = false;
    std::atomic<bool> has_cuda_ended = false;
};

namespace {

ExitHandlers &exit_handlers() { return one_per_process<ExitHandlers>(); }

void run_once(void *handler) {
    if (const auto run = std::exchange(*(void (**)())handler, nullptr)) run();
}

void run_early_handlers(void *) {
    auto &early = exit_handlers().early;
    for (auto handler = early.rbegin(); handler != early.rend(); ++handler) run_once(&*handler);
    exit_handlers().has_cuda_ended = true;
}

}  // namespace

void run_exit_handlers_before_cuda_ends() {
    std::lock_guard<std::mutex> lock(exit_handlers().mutex);
    if (!std::exchange(exit_handlers().has_cuda_started, true))
        abi::__cxa_atexit(run_early_handlers, nullptr, &__dso_handle);
}

bool has_cuda_ended() { return exit_handlers().has_cuda_ended; }

}  // namespace acc2cu

// As the C library's, it belongs to the one program or library that links it.
extern "C" __attribute__((weak)) int atexit(void (*handler)()) noexcept {
    using namespace acc2cu;
    asm(".hidden atexit");
    std::lock_guard<std::mutex> lock(exit_handlers().mutex);
    if (exit_handlers().has_cuda_started)
        return abi::__cxa_atexit([](void *run) { ((void (*)())run)(); }, (void *)handler, &__dso_handle);
    return abi::__cxa_atexit(run_once, &exit_handlers().early.emplace_back(handler), &__dso_handle);
}
