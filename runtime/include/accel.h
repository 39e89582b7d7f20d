/* The library of the PGI Accelerator model: OpenACC's, and these. */
#ifndef ACC2CU_ACCEL_H
#define ACC2CU_ACCEL_H

#include "openacc.h"

#ifdef __cplusplus
extern "C" {
#endif

void acc_set_device(acc_device_t type);
acc_device_t acc_get_device(void);
void acc_sync(void);
unsigned long acc_get_memory(void);
unsigned long acc_get_free_memory(void);

/* Totals since the program's start. */
unsigned long acc_regions(void);
unsigned long acc_kernels(void);
unsigned long acc_allocs(void);
unsigned long acc_frees(void);
unsigned long acc_copyins(void);
unsigned long acc_copyouts(void);
unsigned long acc_bytesalloc(void);
unsigned long acc_bytesin(void);
unsigned long acc_bytesout(void);

#ifdef __cplusplus
}
#endif

#endif
