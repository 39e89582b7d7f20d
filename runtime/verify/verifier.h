// --verify: what a launcher calls so that the host can run the region again, and compare.
#pragma once

#include "../kernels/complex_number.h"
#include "../launch/launcher.h"

namespace acc2cu {

// How far the device's value of a variable may be from the host's.
enum Agreement { to_rounding, to_reordered_sums, in_any_order };

struct NumberType {
    bool is_real, is_signed;
    int parts;
};
template <class T> constexpr NumberType type_of = {T(0.5) != T(0) && sizeof(T) > 1, T(-1) < T(0), 1};
template <class T> constexpr NumberType type_of<Complex<T>> = {true, true, 2};

// It must outlive the launcher's `Region`. When it ends, the host's variables are as the region found them.
class Verifier {
public:
    enum Flags { in_fortran = 1, lacks_host_code = 2 };

    // `asserted_line` is that of a loop which the user has declared independent, or 0.
    Verifier(const Site &site, int flags, int asserted_line);
    Verifier(const Verifier &) = delete;
    ~Verifier();

    // Before the first kernel: all the arrays, those whose old values are read, and the results.
    void begin(Arrays arrays);
    template <class T> void input(const Array &array) { add_input(array, type_of<T>); }
    // `sources` are the inputs that it is computed from.
    template <class T> void output(const Array &array, Agreement agreement, Arrays sources) {
        add_output(array, type_of<T>, agreement, sources);
    }
    template <class T> void output(const char *name, const T *scalar, Agreement agreement, Arrays sources) {
        add_output(Array(name, copy, scalar), type_of<T>, agreement, sources);
    }

    void count_iterations(long iterations);

    // After the last kernel. Whether the host is to run the region.
    bool end(Region &region);

    struct Run;

private:
    void add_input(const Array &array, NumberType type);
    void add_output(const Array &array, NumberType type, Agreement agreement, Arrays sources);

    Run *run;
};

// Once the host has run the region.
void compare_with_host();

}  // namespace acc2cu
