// Sums of products in double precision, on the tensor cores. An `mma` on doubles rounds as a chain of `fma` does, so
// this is only for programs whose flags allow those.
#pragma once

#include "tiles.h"

namespace acc2cu {

// The two factors of a term. Each depends only on the panels of its own side.
struct Factors {
    double of_row, of_column;
};

}  // namespace acc2cu
