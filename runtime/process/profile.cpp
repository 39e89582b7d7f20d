// The counters of accel.h, and the profile that PGI_ACC_TIME and -ta=nvidia,time print at the program's end.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <tuple>

#include "../internal.h"

namespace acc2cu {

// In microseconds.
struct Times {
    long count = 0;
    double total = 0, most = 0, least = 0;

    void add(double time) {
        least = count++ ? min(least, time) : time;
        most = max(most, time);
        total += time;
    }

    void print() const {
        fprintf(stderr, "             device time(us): total=%.0f max=%.0f min=%.0f avg=%.0f\n", total, most, least,
                total / count);
    }
};

struct ProfiledKernel {
    Times times;
    dim3 grid, block;
};

struct ProfiledLine {
    long entered = 0;
    Times uploads, downloads;
    size_t bytes_in = 0, bytes_out = 0;
    // By version. The usual one has no name.
    std::map<std::string, ProfiledKernel> kernels;
};

struct Profile {
    std::mutex mutex;
    // By file, procedure and line.
    std::map<std::tuple<std::string, std::string, int>, ProfiledLine> lines;
    std::atomic<bool> is_wanted = false;

    ProfiledLine &at(const Site &site) {
        return lines[{site.file ? site.file : "(library calls)", site.file ? site.procedure : "", site.line}];
    }
};

namespace {

Profile &profile() { return one_per_process<Profile>(); }

void print_profile() {
    std::lock_guard<std::mutex> lock(profile().mutex);
    fprintf(stderr, "\nAccelerator Kernel Timing data\n");
    std::string file, procedure;
    for (const auto &[key, line] : profile().lines) {
        const auto &[its_file, its_procedure, number] = key;
        if (its_file != file) fprintf(stderr, "%s\n", its_file.c_str());
        if (its_file != file || its_procedure != procedure) fprintf(stderr, "  %s\n", its_procedure.c_str());
        file = its_file, procedure = its_procedure;
        if (line.entered) fprintf(stderr, "    %d: region entered %ld times\n", number, line.entered);
        for (const auto &[times, way, bytes] :
             {std::tuple(line.uploads, "copyin", line.bytes_in), {line.downloads, "copyout", line.bytes_out}}) {
            if (!times.count) continue;
            fprintf(stderr, "        %d: data %s transfers: %ld, of %zu bytes\n", number, way, times.count, bytes);
            times.print();
        }
        for (const auto &[version, kernel] : line.kernels) {
            fprintf(stderr, "        %d: kernel launched %ld times%s%s\n", number, kernel.times.count,
                    version.empty() ? "" : ", as version ", version.c_str());
            fprintf(stderr, "            grid: [%s]  block: [%s]\n", spell(kernel.grid).c_str(),
                    spell(kernel.block).c_str());
            kernel.times.print();
        }
    }
}

}  // namespace

bool start_profile() {
    if (!profile().is_wanted.exchange(true)) atexit(print_profile);
    return true;
}

bool profiling() {
    static const bool by_variable = setting({"PGI_ACC_TIME", "NV_ACC_TIME", "NVCOMPILER_ACC_TIME"}) && start_profile();
    return by_variable || profile().is_wanted;
}

void note_entry(const Site &site) {
    counters().regions++;
    if (!profiling()) return;
    std::lock_guard<std::mutex> lock(profile().mutex);
    profile().at(site).entered++;
}

void note_transfer(const Site &site, bool is_upload, size_t bytes, double microseconds) {
    ++(is_upload ? counters().uploads : counters().downloads);
    (is_upload ? counters().bytes_in : counters().bytes_out) += bytes;
    if (!profiling()) return;
    std::lock_guard<std::mutex> lock(profile().mutex);
    ProfiledLine &line = profile().at(site);
    (is_upload ? line.uploads : line.downloads).add(microseconds);
    (is_upload ? line.bytes_in : line.bytes_out) += bytes;
}

void start_timing(const Site &site, const void *kernel, cudaStream_t stream, cudaEvent_t &start, cudaEvent_t &stop) {
    // This loads the kernel, which would otherwise count towards its first run.
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, kernel), site, "loading a kernel");
    check(cudaEventCreate(&start), site, "timing a kernel");
    check(cudaEventCreate(&stop), site, "timing a kernel");
    check(cudaEventRecord(start, stream), site, "timing a kernel");
}

Stopwatch::Stopwatch(const Site &site, const void *kernel, dim3 grid, dim3 block, cudaStream_t stream,
                     const char *version)
    : site(site), grid(grid), block(block), stream(stream), version(version) {
    counters().kernels++;
    announce_launch(site, grid, block);
#ifdef ACC2CU_EMULATOR
    emulator::configure(kernel, stream, site.procedure, site.line);
#endif
    if (profiling()) start_timing(site, kernel, stream, start, stop);
}

// A kernel's fault stays for whoever waits for it.
Stopwatch::~Stopwatch() {
    if (!start) return;
    float milliseconds = 0;
    if (!cudaEventRecord(stop, stream) && !cudaEventSynchronize(stop)) cudaEventElapsedTime(&milliseconds, start, stop);
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    std::lock_guard<std::mutex> lock(profile().mutex);
    ProfiledKernel &kernel = profile().at(site).kernels[version];
    kernel.times.add(1000.0 * milliseconds);
    kernel.grid = grid;
    kernel.block = block;
}

}  // namespace acc2cu
