/* libcuda.so.1: the part of the driver API that PyTorch uses. A context is its ordinal plus one. */
#define _GNU_SOURCE
#include "sim.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int check(int ordinal) { return sim_gpu(ordinal) >= 0 ? OK : E_DEVICE; }

int cuInit(void) { return sim_ordinals() ? OK : E_NO_DEVICE; }
int cuDriverGetVersion(int *version)
{
    *version = DRIVER_CUDA_VERSION;
    return OK;
}
int cuGetErrorName(int code, const char **out)
{
    *out = sim_error_name(code);
    return OK;
}
int cuGetErrorString(int code, const char **out)
{
    *out = sim_error_text(code);
    return OK;
}

/* Devices and contexts */

int cuDeviceGetCount(int *count)
{
    *count = sim_ordinals();
    return OK;
}
int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check(ordinal);
}
int cuDeviceGetName(char *out, int size, int ordinal)
{
    snprintf(out, size, GPU_NAME);
    return check(ordinal);
}
int cuDeviceGetUuid(unsigned char *out, int ordinal)
{
    sim_uuid(sim_is_slice(sim_gpu(ordinal)) ? SPLIT_CARD : sim_gpu(ordinal), out);
    return check(ordinal);
}
#ifndef WITHOUT_V2
int cuDeviceGetUuid_v2(unsigned char *out, int ordinal)
{
    sim_uuid(sim_gpu(ordinal), out);
    return check(ordinal);
}
#endif
int cuDeviceTotalMem_v2(size_t *bytes, int ordinal)
{
    *bytes = sim_capacity();
    return check(ordinal);
}
int cuDeviceGetAttribute(int *value, int attribute, int ordinal)
{
    *value = sim_attribute(sim_gpu(ordinal), attribute);
    return check(ordinal);
}
int cuDevicePrimaryCtxGetState(int ordinal, unsigned *flags, int *active)
{
    *flags = 0;
    *active = sim_has_context(ordinal);
    return check(ordinal);
}
int cuDevicePrimaryCtxRetain(intptr_t *context, int ordinal)
{
    *context = ordinal + 1;
    return sim_open_context(ordinal);
}
int cuCtxGetCurrent(intptr_t *context)
{
    *context = sim_has_context(sim_current) ? sim_current + 1 : 0;
    return OK;
}
int cuCtxGetDevice(int *ordinal)
{
    *ordinal = sim_current;
    return sim_has_context(sim_current) ? OK : E_CONTEXT;
}
int cuCtxSetCurrent(intptr_t context)
{
    if (context && !sim_has_context(context - 1))
        return E_CONTEXT;
    sim_current = context ? context - 1 : 0;
    return OK;
}
NOOP(cuDevicePrimaryCtxRelease_v2)
NOOP(cuCtxSynchronize)

/* Memory, and the virtual memory calls behind expandable segments */

int cuMemGetInfo_v2(size_t *available, size_t *total)
{
    if (!sim_has_context(sim_current))
        return E_CONTEXT;
    *total = sim_capacity();
    *available = *total - sim_used(sim_gpu(sim_current));
    return OK;
}
int cuMemAlloc_v2(void **out, size_t size)
{
    return sim_has_context(sim_current) ? sim_alloc(out, size, DEVICE) : E_CONTEXT;
}
int cuMemFree_v2(void *base) { return sim_free(base, DEVICE); }

struct allocation_prop {
    int type, handle_types, location_type, ordinal;
};
struct allocation {
    int gpu;
    size_t size;
};

int cuMemCreate(struct allocation **out, size_t size, const struct allocation_prop *prop)
{
    int gpu = sim_gpu(prop->ordinal), error = gpu < 0 ? E_DEVICE : sim_charge(gpu, size);
    if (error)
        return error;
    if (!(*out = malloc(sizeof **out))) {
        sim_refund(gpu, size);
        return E_MEMORY;
    }
    **out = (struct allocation){gpu, size};
    return OK;
}
int cuMemRelease(struct allocation *allocation)
{
    sim_refund(allocation->gpu, allocation->size);
    free(allocation);
    return OK;
}
int cuMemGetAllocationGranularity(size_t *out)
{
    *out = GRANULE;
    return OK;
}
int cuMemAddressReserve(void **out, size_t size) { return sim_alloc(out, size, RESERVED); }
int cuMemAddressFree(void *base) { return sim_free(base, RESERVED); }
NOOP(cuMemMap)
int cuMemUnmap(void *base, size_t size)
{
    sim_erase(base, size);
    return OK;
}
NOOP(cuMemSetAccess)
NOOP(cuMemsetD32Async)

/* Kernels compiled at run time: loaded and launched, never run */

int cuModuleLoadData(void **out)
{
    static char handle;
    *out = &handle;
    return OK;
}
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks)
{
    *blocks = 2;
    return OK;
}
int cuFuncGetAttribute(int *value, int attribute)
{
    *value = attribute == 0 ? 1024 : 0;
    return OK;
} /* 0: threads */
ALIAS(cuModuleLoad, cuModuleLoadData)
ALIAS(cuModuleLoadDataEx, cuModuleLoadData)
ALIAS(cuModuleGetFunction, cuModuleLoadData)
NOOP(cuModuleUnload)
NOOP(cuFuncSetAttribute)
NOOP(cuFuncSetCacheConfig)
NOOP(cuLaunchKernel)
NOOP(cuLaunchKernelEx)
NOOP(cuLaunchCooperativeKernel)

/* Not simulated, but PyTorch's libcaffe2_nvrtc.so does not load without them */

static RETURNS(unsupported, E_UNSUPPORTED)
ALIAS(cuLinkCreate_v2, unsupported)
ALIAS(cuLinkAddData_v2, unsupported)
ALIAS(cuLinkComplete, unsupported)
ALIAS(cuPointerGetAttribute, unsupported)
ALIAS(cuTensorMapEncodeTiled, unsupported)

/* NVIDIA's own libraries ask for private tables through this; NVRTC crashes if it is missing. */
int cuGetExportTable(void **table)
{
    *table = NULL;
    return E_UNSUPPORTED;
}

/* Every name resolves, since callers ask for many more than they call. */
int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, int *status)
{
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char v2[128];
    snprintf(v2, sizeof v2, "%s_v2", name);
    if (!(*out = dlsym(self, v2)) && !(*out = dlsym(self, name)))
        *out = unsupported;
    dlclose(self);
    if (status)
        *status = 0;
    return OK;
}
