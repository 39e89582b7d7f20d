// The runtime as one translation unit: it compiles several times faster than its parts would.
#include "allocations.cpp"
#include "arrays.cpp"
#include "assignments.cpp"
#include "chevrons.cpp"
#include "cudafor.cpp"
#include "data_directives.cpp"
#include "data_table.cpp"
#include "device.cpp"
#include "mapping.cpp"
#include "messages.cpp"
#include "pool.cpp"
#include "region.cpp"
#include "transfers.cpp"

#ifdef ACC2CU_EMULATOR
#include "emulator/api.cpp"
#include "emulator/fibres.cpp"
#include "emulator/memory.cpp"
#include "emulator/streams.cpp"
#endif
