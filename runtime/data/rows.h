// An array whose rows lie apart: C's `T **`, and Fortran's `a(i)%b(j)`.
#pragma once

#include "../kernels/intrinsics.h"

namespace acc2cu {

// The first `outer` subscripts choose an entry of a table. That holds the address of the row's element
// zero, and the stride of each of its `inner` dimensions.
template <class T, int outer, int inner> struct Rows {
    const long *table, *host_table;
    long steps[outer];

    template <class... Subscripts> ACC2CU_INLINE T &operator()(Subscripts... subscripts) const {
        const long at[] = {(long)subscripts...};
#if defined __CUDA_ARCH__ || defined ACC2CU_EMULATOR
        const long *entry = table;
#else
        const long *entry = host_table;
#endif
        for (int d = 0; d < outer; d++) entry += at[d] * steps[d];
        T *element = (T *)entry[0];
        for (int d = 0; d < inner; d++) element += inner == 1 ? at[outer] : at[outer + d] * entry[1 + d];
        return *element;
    }
};

}  // namespace acc2cu
