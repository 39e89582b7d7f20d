// All that a translated file includes. It stays clear of the standard library's big headers,
// because nvcc reads it once for every file.
#pragma once

#include <cuda_runtime.h>
#include <math.h>

#include "kernels/atomics.h"
#include "kernels/automatic.h"
#include "kernels/bins.h"
#include "kernels/collectives.h"
#include "kernels/complex_number.h"
#include "kernels/exact_sums.h"
#include "kernels/fortran_intrinsics.h"
#include "kernels/intrinsics.h"
#include "kernels/lines.h"
#include "kernels/loops.h"
#include "kernels/mapped_elements.h"
#include "kernels/products.h"
#include "kernels/scans.h"
#include "kernels/slices.h"
#include "kernels/teams.h"
#include "kernels/tiles.h"
#include "kernels/transposes.h"
#include "kernels/user_kernels.h"
#include "kernels/views.h"
#include "kernels/wavefronts.h"
#include "kernels/workspaces.h"
#include "launch/chevrons.h"
#include "launch/launcher.h"
#include "launch/premises.h"
#include "output/fortran.h"
#include "output/recorder.h"
#include "verify/verifier.h"

#ifdef ACC2CU_TIME
static const bool acc2cu_is_profiled = acc2cu::start_profile();
#endif
