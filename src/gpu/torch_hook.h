/* Hears every allocation and free of PyTorch's CUDA or HIP allocator, for gpu/allocator.h.
 *
 * The allocator tells the profiler about each one through a function that it imports. That import
 * is redirected here, and every call is passed on. Calls to these two must not overlap. */
#ifndef RC_GPU_TORCH_HOOK_H
#define RC_GPU_TORCH_HOOK_H

#include "base/status.h"

/* Loads nothing and touches no device. `from_the_first`: CUDA is not initialised yet.
 * RC_ERR_GONE: PyTorch's CUDA libraries are not loaded.
 * RC_ERR_UNSUPPORTED: this release has no such function, or doesn't import it. */
rc_status rc_torch_hook_install(bool from_the_first);

void rc_torch_hook_remove(void);

#endif
