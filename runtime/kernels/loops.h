// How one thread takes several iterations.
#pragma once

namespace acc2cu {

// Runs `body` for `count` trips that lie `step` apart, those below `trips`. With no test between
// them, nvcc issues all their loads at once and shares the ones that they have in common.
template <int count, class Body> __device__ void each(long first, int step, long trips, Body body) {
    if (first + (count - 1) * step < trips) {
#pragma unroll
        for (int part = 0; part < count; part++) body(first + part * step);
    } else {
#pragma unroll 1
        for (long trip = first; trip < trips; trip += step) body(trip);
    }
}

// A kernel gets `int` offsets only if they cannot overflow and no array has gaps along its first dimension.
template <class Offset> constexpr bool is_compact = sizeof(Offset) < sizeof(long);

}  // namespace acc2cu
