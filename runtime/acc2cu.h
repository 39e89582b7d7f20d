// All that a translated file includes. It stays clear of the standard library's big headers,
// because nvcc reads it once for every file.
#pragma once

#include <cuda_runtime.h>
#include <math.h>

#include "atomics.h"
#include "chevrons.h"
#include "collectives.h"
#include "complex_number.h"
#include "intrinsics.h"
#include "launcher.h"
#include "user_kernels.h"
