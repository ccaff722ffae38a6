/* Which device a framework means by an ordinal, as CUDA or HIP tells it. They have applied
 * CUDA_VISIBLE_DEVICES and its kin already, in whatever form, so nothing here reads those. */
#ifndef RC_GPU_RUNTIME_H
#define RC_GPU_RUNTIME_H

#include "gpu/driver.h"

enum { RC_UUID_TEXT_BYTES = 37 };

/* The library that has the allocator of PyTorch's ROCm build, by each of its names, then NULL. */
extern const char *const rc_torch_hip_libraries[];

typedef struct {
    rc_card card;                  /* its maker, name, capacity, and whether it shares RAM */
    char uuid[RC_UUID_TEXT_BYTES]; /* NVIDIA's, without its prefix; empty if unknown */
    bool has_address;              /* AMD's */
    rc_pci_address address;
} rc_runtime_device;

/* False if no loaded runtime knows the ordinal. It loads nothing and creates no context. Any call
 * would start HIP, so that is asked only if a framework has `started` its runtime. */
bool rc_runtime_identify(int ordinal, bool started, rc_runtime_device *out);

#endif
