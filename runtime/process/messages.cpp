// Errors and warnings, each at a line of the user's program.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <tuple>

#include "../internal.h"

namespace acc2cu {

static void say(const char *level, const Site &site, const char *format, va_list arguments) {
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    if (site.file)
        fprintf(stderr, "%s:%d: acc2cu %s in %s: %s\n", site.file, site.line, level, site.procedure, message);
    else
        fprintf(stderr, "acc2cu %s: %s\n", level, message);
}

void fail(const Site &site, const char *format, ...) {
    // Never released: a second thread that fails must not run the exit handlers again.
    static std::recursive_mutex &exiting = *new std::recursive_mutex;
    exiting.lock();
    va_list arguments;
    va_start(arguments, format);
    say("error", site, format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void warn(const Site &site, const char *format, ...) {
    static std::mutex mutex;
    static auto &said = *new std::set<std::tuple<const char *, int, const char *>>;
    std::lock_guard<std::mutex> lock(mutex);
    if (!said.emplace(site.file, site.line, format).second) return;
    va_list arguments;
    va_start(arguments, format);
    say("warning", site, format, arguments);
    va_end(arguments);
}

static std::string hint_for(cudaError_t status) {
    if (status == cudaErrorCudartUnloading)
        return "; CUDA ends before this destructor or exit handler runs, so do its work before the program exits";
    std::string hint;
    const bool is_bad_access = status == cudaErrorIllegalAddress || status == cudaErrorHardwareStackError;
    if (is_bad_access && fault_suspects().pointers)
        hint +=
            "; the kernel may have followed a pointer that is not attached, and so holds a host address: name its "
            "target in a data clause once the pointer itself is on the device, or build with -gpu=mem:managed";
    if (is_bad_access && fault_suspects().recursion)
        hint += "; if its recursion is deep, set NV_ACC_CUDA_STACKSIZE to more bytes for each thread";
    std::string arrays;
    for (const char *name : fault_suspects().arrays)
        if (name) arrays += (arrays.empty() ? "'" : " or '") + std::string(name) + "'";
    if (!arrays.empty() && (is_bad_access || status == cudaErrorLaunchFailure))
        hint += "; the kernel may have used more of " + arrays +
                " than is on the device: widen the clause that put it there";
#ifndef ACC2CU_EMULATOR
    // A card tells of a kernel's fault at some later call, and not whose it is.
    const Site *const launch = latest_chevron_launch();
    if (launch && (status == cudaErrorIllegalAddress ||
                   (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure)))
        hint += std::string("; the fault may be an earlier kernel's, and the last one with chevrons was '") +
                launch->procedure + "'";
#endif
    return hint;
}

void check(cudaError_t status, const Site &site, const char *doing, const char *name) {
    if (status == cudaSuccess) return;
    const std::string reason = cudaGetErrorString(status) + hint_for(status);
    if (name) fail(site, "%s '%s' failed: %s", doing, name, reason.c_str());
    fail(site, "%s failed: %s", doing, reason.c_str());
}

std::string spell(dim3 size) {
    std::string text = std::to_string(size.x);
    if (size.y > 1 || size.z > 1) text += "x" + std::to_string(size.y);
    if (size.z > 1) text += "x" + std::to_string(size.z);
    return text;
}

void announce_launch(const Site &site, dim3 grid, dim3 block) {
    if (!notifying(launches)) return;
    fprintf(stderr, "launch kernel  file=%s function=%s line=%d device=%d grid=%s block=%s\n", site.file,
            site.procedure, site.line, use_device(site).number, spell(grid).c_str(), spell(block).c_str());
}

int setting(std::initializer_list<const char *> names) {
    for (const char *name : names)
        if (const char *value = getenv(name)) return atoi(value);
    return 0;
}

bool notifying(Event event) {
    static const int events = setting({"ACC_NOTIFY", "PGI_ACC_NOTIFY", "NVCOMPILER_ACC_NOTIFY"});
    return events & event;
}

}  // namespace acc2cu
