// Compares what the device and the host make of one region.
//
// The host runs every region, so its memory is that of the serial program. A device copy that has missed a change
// then gives another result. stale.cpp catches the opposite mistake.
#include <memory>

#include "elements.h"

namespace acc2cu {

namespace verify {

// The last bits of maths functions, and what a few operations make of them.
constexpr double usual_roundings = 256;

// Of the inputs that an output is computed from.
struct Sources {
    long double largest = 0;
    long most_elements = 0;
    // Where one differs between host and device, as a sentence.
    std::string mismatch = {};
};

// Such memory may be another variable's or the heap's, and change at any time.
bool reaches_neighbours(const Array &array, const Box &box) {
    return array.motion != present && array.motion != device_data && is_guess(array, box);
}

struct Output {
    Elements elements;
    Agreement agreement;
    Sources sources;
    Values host_before, device_before, device_after = {}, real_after = {};
    bool may_be_foreign = reaches_neighbours(elements.array, elements.box);

    // Whether the element at that place among the values surely belongs to the array.
    bool is_own(size_t at) const {
        return !may_be_foreign || memcmp(&device_before[at], &device_after[at], elements.array.element_bytes) != 0;
    }
};

template <class Visit> void for_rows_or_whole(const Array &array, Visit visit) {
    if (!array.row_table) return visit(array);
    for (const Array &row : array.row_table->rows) visit(row);
}

std::string mismatch_of(const std::string &name) {
    return name + " differed between them before the region; an `update` or a data clause is missing";
}

}  // namespace verify

using namespace verify;

struct Verifier::Run {
    Site site;
    int flags, asserted_line;
    bool is_possible = true;
    long iterations = 0;
    std::string scalar_mismatch = {};
    std::map<const Array *, Sources> inputs = {};
    std::vector<Output> outputs = {};

    void compare(const Output &output) const;
    [[noreturn]] void report(const Output &output, size_t address, const char *on_device) const;
};

static thread_local Verifier::Run *on_device = nullptr;
static thread_local std::unique_ptr<Verifier::Run> on_host;

Verifier::Verifier(const Site &site, int flags, int asserted_line)
    : run(on_device = new Run{site, flags, asserted_line}) {
    run->is_possible = !(flags & lacks_host_code);
}

bool verify::is_comparing() { return on_device && on_device->is_possible; }

void verify::note_scalar(const char *name, void *host, const void *value, size_t bytes, DeviceCopy &copy,
                         bool is_written) {
    if (!on_device) return;
    copy.is_exposed |= !on_device->is_possible;
    if (is_written || !memcmp(host, value, bytes)) return;
    if (copy.is_exposed)
        memcpy(host, value, bytes);
    else
        on_device->scalar_mismatch = mismatch_of(name);
}

void Verifier::begin(Arrays arrays) {
    const auto is_on_device = [](const Array &array) {
        return array.begin < array.end && !array.device_shift && space_of((void *)array.begin) == Space::device;
    };
    for (const Array *whole : arrays)
        for_rows_or_whole(*whole, [&](const Array &array) {
            if (!run->is_possible || !is_on_device(array)) return;
            warn(run->site, "this region is not verified, since the host cannot read '%s'", array.name);
            run->is_possible = false;
        });
    check(cudaDeviceSynchronize(), run->site, "an earlier kernel");
    std::lock_guard<std::mutex> lock(data_table().mutex);
    for (const Array *whole : arrays)
        for_rows_or_whole(*whole, [&](const Array &array) {
            DeviceCopy *copy = array.begin < array.end ? data_table().holding({array.begin, array.end}) : nullptr;
            if (!copy) return;
            copy->is_exposed |= !run->is_possible;
            if (run->is_possible && (copy->is_exposed || copy->is_borrowed))
                read_device((char *)array.begin, Extent{array.begin, array.end}.shifted(copy->shift), run->site,
                            array.name);
        });
}

void Verifier::add_input(const Array &whole, NumberType type) {
    Sources &found = run->inputs[&whole];
    if (!run->is_possible) return;
    for_rows_or_whole(whole, [&](const Array &array) {
        const Elements elements{array, array.touched, type, bool(run->flags & in_fortran)};
        const Values device = elements.on_device(run->site);
        const bool is_own = !reaches_neighbours(array, array.touched);
        found.most_elements += device.size() / array.element_bytes;
        elements.each([&](size_t address, size_t at) {
            const long double size = std::abs(elements.number((const char *)address));
            if (type.is_real && std::isfinite(size)) found.largest = max(found.largest, size);
            if (is_own && found.mismatch.empty() && !elements.are_same((const char *)address, &device[at]))
                found.mismatch = mismatch_of(elements.name_at(address));
        });
    });
}

void Verifier::add_output(const Array &whole, NumberType type, Agreement agreement, Arrays inputs) {
    if (!run->is_possible) return;
    Sources all;
    for (const Array *input : inputs) {
        const Sources &one = run->inputs[input];
        all = {max(all.largest, one.largest), max(all.most_elements, one.most_elements),
               all.mismatch.empty() ? one.mismatch : all.mismatch};
    }
    for_rows_or_whole(whole, [&](const Array &array) {
        const Elements elements{array, array.rank ? array.written : array.touched, type, bool(run->flags & in_fortran)};
        run->outputs.push_back(
            {elements, agreement, all, elements.on_host(), array.rank ? elements.on_device(run->site) : Values()});
    });
}

void Verifier::count_iterations(long iterations) { run->iterations += iterations; }

bool Verifier::end(Region &region) {
    region.wait();
    for (Output &output : run->outputs) {
        Array array = output.elements.array;
        if (!array.rank) {
            std::lock_guard<std::mutex> lock(data_table().mutex);
            const DeviceCopy *copy = data_table().holding({array.host, array.host + array.element_bytes});
            array.begin = array.host, array.end = array.host + array.element_bytes,
            array.device_shift = copy ? copy->shift : 0;
        }
        const Elements elements{array, output.elements.box, output.elements.type, false};
        output.device_after = array.rank || array.device_shift ? elements.on_device(run->site) : elements.on_host();
    }
    return run->is_possible;
}

Verifier::~Verifier() {
    on_device = nullptr;
    std::unique_ptr<Run> ended(run);
    if (!run->is_possible) return;
    for (Output &output : run->outputs) output.real_after = verify::without_verifying(output.elements);
    for (const Output &output : run->outputs)
        output.elements.each([&](size_t address, size_t at) {
            if (output.is_own(at))
                memcpy((void *)address, &output.host_before[at], output.elements.array.element_bytes);
        });
    verify::regions_on_host++;
    on_host = std::move(ended);
}

void Verifier::Run::compare(const Output &output) const {
    static const char *const chosen_tolerance = getenv("ACC2CU_TOLERANCE");
    static const bool shows_rounding = setting({"ACC2CU_SHOW_ROUNDING"});
    const Elements &elements = output.elements;
    const bool had_same_inputs = output.sources.mismatch.empty() && scalar_mismatch.empty();
    const double terms =
        output.agreement == to_reordered_sums && had_same_inputs ? max(iterations, output.sources.most_elements) : 0;
    const double tolerance = chosen_tolerance && elements.type.is_real ? atof(chosen_tolerance)
                                                                       : elements.epsilon() * (usual_roundings + terms);
    // A result that cancels keeps the rounding of its terms, and of the partial sums on the way.
    const long double largest = output.sources.largest,
                      scale = terms ? max(largest, largest * largest) * std::sqrt(terms) : largest;
    elements.each([&](size_t address, size_t at) {
        if (!output.is_own(at)) return;
        char *const host = (char *)address;
        const char *const device = &output.device_after[at];
        const bool is_untouched = elements.array.rank && elements.are_same(host, &output.host_before[at]) &&
                                  elements.are_same(device, &output.device_before[at]);
        if (is_untouched || elements.are_same(host, device)) return;
        const std::complex<long double> a = elements.number(host), b = elements.number(device);
        const long double gap = std::abs(a - b);
        const bool is_near = a == b || (a != a && b != b) ||
                             (std::isfinite(gap) && gap <= tolerance * std::max({std::abs(a), std::abs(b), scale}));
        if (!is_near && output.agreement != in_any_order) report(output, address, device);
        if (is_near && shows_rounding)
            warn(site, "%s is %s on the device and %s on the host, which is only rounding",
                 elements.name_at(address).c_str(), elements.spelled(device).c_str(), elements.spelled(host).c_str());
        // So that rounding does not pile up from region to region.
        memcpy(host, device, elements.array.element_bytes);
    });
}

void Verifier::Run::report(const Output &output, size_t address, const char *device) const {
    std::string cause = output.sources.mismatch.empty() ? scalar_mismatch : output.sources.mismatch;
    if (cause.empty() && asserted_line)
        cause = "the loop at line " + std::to_string(asserted_line) + " is declared independent, but may not be";
    if (cause.empty()) cause = "either the region magnifies rounding, as a threshold does, or acc2cu has a bug";
    const Elements &elements = output.elements;
    fail(site, "%s is %s on the device but %s on the host%s: %s", elements.name_at(address).c_str(),
         elements.spelled(device).c_str(), elements.spelled((const char *)address).c_str(),
         elements.type.is_real ? ", which is more than rounding" : "", cause.c_str());
}

void compare_with_host() {
    const std::unique_ptr<Verifier::Run> run = std::move(on_host);
    if (!run) return;
    for (const Output &output : run->outputs) run->compare(output);
    // If it is a bound, the host may have written more than was compared.
    if (!run->scalar_mismatch.empty())
        warn(run->site, "the host and the device may not have done the same work: %s", run->scalar_mismatch.c_str());
    for (const Output &output : run->outputs)
        verify::note_stale(run->site, output.elements, output.real_after, [&](size_t at) { return output.is_own(at); });
    verify::regions_on_host--;
}

}  // namespace acc2cu
