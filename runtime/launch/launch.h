// What the runtime's other parts know of launches.
#pragma once

#include "launcher.h"

namespace acc2cu {

// region.cpp

// To at most that many blocks.
dim3 shrink(dim3 grid, long most);

// limits.cpp

void reserve_stack(const Site &site);
void reserve_heap(const Site &site);
void forget_limits(int device);

// chevrons.cpp

const void *kernel_named(const Descriptor &name);
// Of this thread, or null.
const Site *&latest_chevron_launch();

}  // namespace acc2cu
