// What the parts of the runtime share, and launchers do not see.
#pragma once

#include <cuda_runtime.h>

#include <list>
#include <utility>

#include "allocation/allocation.h"
#include "data/mapping.h"
#include "data/table.h"
#include "data/transfers.h"
#include "fortran/native_arrays.h"
#include "launch/launch.h"
#include "launch/slow_work.h"
#include "process/process.h"
#include "queues/queues.h"
#include "verify/hooks.h"
