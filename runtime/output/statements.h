// The statements of a region that only the host can carry out: those that print, and those that end the program.
#pragma once

#include <cuda_runtime.h>

#include <initializer_list>

#include "../data/arrays.h"
#include "../kernels/complex_number.h"

namespace acc2cu {

// Each takes the items that its comment names. Those from `exit` on end the program.
enum class Action : int {
    print,           // a format of printf's, and its values
    print_error,     // the same, for stderr
    flush,           // a file descriptor, which stands for stdout or stderr
    write_list,      // a Fortran unit, and values
    write,           // a unit, a format, and values
    write_in_place,  // the same, with advance='no'
    exit,            // a status
    exit_at_once,    // a status
    abort,
    fail_assertion,  // its text, file, line and function
    stop,            // whether it is quiet, and a code if there is one
    error_stop,      // the same
};

// A value with its type, or a text.
struct Item {
    enum Kind : int { text, logical, integer, real, complex } kind;
    int bytes;
    union {
        const char *letters;
        long words[2];
    };

    Item() = default;
    template <int size>
    ACC2CU_INLINE Item(const char (&literal)[size]) : kind(text), bytes(size - 1), letters(literal) {}
    ACC2CU_INLINE Item(bool value) : Item(logical, (int)value) {}
    ACC2CU_INLINE Item(float value) : Item(real, value) {}
    ACC2CU_INLINE Item(double value) : Item(real, value) {}
    template <class Part> ACC2CU_INLINE Item(Complex<Part> value) : Item(complex, value) {}
    // Machines are little-endian, so an integer can be read at its own size or as a `long`.
    template <class Integer>
    ACC2CU_INLINE Item(Integer value) : kind(integer), bytes(sizeof value), words{(long)value, 0} {}

    template <class T> T as() const {
        T value;
        memcpy(&value, words, sizeof value);
        return value;
    }

private:
    template <class T> ACC2CU_INLINE Item(Kind kind, T value) : kind(kind), bytes(sizeof value), words{0, 0} {
        memcpy(words, &value, sizeof value);
    }
};

struct Statement {
    Action action;
    const Item *items;
    int count;
};

// Carries a statement out with the library of the region's language.
using Performer = void (*)(const Site &site, const Statement &statement);
void perform_in_c(const Site &site, const Statement &statement);

}  // namespace acc2cu
