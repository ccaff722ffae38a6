/* libnvidia-ml.so.1. It sees every device, whatever CUDA_VISIBLE_DEVICES says, and opens no
 * context. A device handle is its index plus one.
 *
 * SIMGPU_BUSY names a file that sets how busy the devices are. It is read at every call, so a test
 * may replace it (write another, then rename) while a program runs. Line N is for NVML's device N:
 * "80 35" is 80% busy with its memory 35% busy, and anything else, such as "-", is not supported,
 * as under MIG. With no file or no such line, both are 0.
 *
 * SIMGPU_PID_OFFSET is added to each process id that is listed, as a container would see them. */
#include "sim.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNINITIALIZED = 1,
    INVALID = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    TOO_SMALL = 7,
    WRONG_VERSION = 25
};
typedef uintptr_t device;

static _Atomic int users;
#define NEED_INIT                                                                                  \
    if (users <= 0)                                                                                \
    return UNINITIALIZED
#define NEED_DEVICE(d)                                                                             \
    NEED_INIT;                                                                                     \
    if (d < 1 || d > (device)sim_gpus())                                                           \
    return INVALID

static int copy(char *out, unsigned size, const char *text)
{
    if (strlen(text) >= size)
        return TOO_SMALL;
    strcpy(out, text);
    return OK;
}

int nvmlInit_v2(void)
{
    users++;
    return OK;
}
int nvmlShutdown(void)
{
    NEED_INIT;
    users--;
    return OK;
}
ALIAS(nvmlInit, nvmlInit_v2)
ALIAS(nvmlInitWithFlags, nvmlInit_v2)

const char *nvmlErrorString(int code)
{
    switch (code) {
    case OK:
        return "Success";
    case UNINITIALIZED:
        return "Uninitialized";
    case INVALID:
        return "Invalid Argument";
    case NOT_SUPPORTED:
        return "Not Supported";
    case NOT_FOUND:
        return "Not Found";
    case TOO_SMALL:
        return "Insufficient Size";
    case WRONG_VERSION:
        return "Argument Version Mismatch";
    default:
        return "Unknown Error";
    }
}

int nvmlSystemGetDriverVersion(char *out, unsigned size)
{
    NEED_INIT;
    return copy(out, size, "595.00.00");
}
int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    *version = DRIVER_CUDA_VERSION;
    return OK;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2)

/* Finding a device */

int nvmlDeviceGetCount_v2(unsigned *count)
{
    NEED_INIT;
    *count = sim_gpus();
    return OK;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *out)
{
    NEED_DEVICE((device)index + 1);
    *out = index + 1;
    return OK;
}
int nvmlDeviceGetHandleByUUID(const char *wanted, device *out)
{
    NEED_INIT;
    for (int gpu = 0; gpu < sim_gpus(); gpu++) {
        char uuid[41];
        sim_uuid_text(gpu, uuid);
        if (!strcmp(uuid, wanted)) {
            *out = gpu + 1;
            return OK;
        }
    }
    return NOT_FOUND;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, device *out)
{
    NEED_INIT;
    const char *colon = strchr(id, ':');
    if (!colon)
        return INVALID;
    unsigned bus = strtoul(colon + 1, NULL, 16);
    return nvmlDeviceGetHandleByIndex_v2(bus - 1, out) ? NOT_FOUND : OK;
}
ALIAS(nvmlDeviceGetCount, nvmlDeviceGetCount_v2)
ALIAS(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2)

int nvmlDeviceGetIndex(device d, unsigned *index)
{
    NEED_DEVICE(d);
    *index = d - 1;
    return OK;
}
int nvmlDeviceGetName(device d, char *out, unsigned size)
{
    NEED_DEVICE(d);
    return copy(out, size, GPU_NAME);
}
int nvmlDeviceGetUUID(device d, char *out, unsigned size)
{
    NEED_DEVICE(d);
    char uuid[41];
    sim_uuid_text(d - 1, uuid);
    return copy(out, size, uuid);
}

/* Memory and load */

struct memory {
    uint64_t total, free, used;
};
struct memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo(device d, struct memory *out)
{
    NEED_DEVICE(d);
    size_t used = sim_used(d - 1);
    *out = (struct memory){sim_capacity(), sim_capacity() - used, used};
    return OK;
}
int nvmlDeviceGetMemoryInfo_v2(device d, struct memory_v2 *out)
{
    NEED_DEVICE(d);
    if (out->version != (sizeof *out | 2u << 24))
        return WRONG_VERSION;
    size_t used = sim_used(d - 1);
    *out = (struct memory_v2){out->version, sim_capacity(), 0, sim_capacity() - used, used};
    return OK;
}
int nvmlDeviceGetUtilizationRates(device d, unsigned rates[2])
{
    NEED_DEVICE(d);
    rates[0] = rates[1] = 0;
    const char *path = getenv("SIMGPU_BUSY");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return OK;
    char line[64];
    device lines = 0;
    while (lines < d && fgets(line, sizeof line, file))
        lines++;
    (void)fclose(file);
    if (lines < d)
        return OK;
    char *rest;
    rates[0] = strtoul(line, &rest, 10);
    rates[1] = strtoul(rest, NULL, 10);
    return rest == line ? NOT_SUPPORTED : OK;
}

/* Processes. A version 1 record is the first 16 bytes of a later one. */

struct process {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
};

static int processes(device d, unsigned *count, char *out, size_t record_size)
{
    NEED_DEVICE(d);
    struct sim_holder holders[MAX_PROCS];
    unsigned room = *count;
    *count = sim_holders(d - 1, holders);
    if (*count > room)
        return TOO_SMALL;
    if (*count && !out)
        return INVALID;
    const char *offset = getenv("SIMGPU_PID_OFFSET");
    for (unsigned i = 0; i < *count; i++) {
        unsigned pid = holders[i].pid + (offset ? strtoul(offset, NULL, 10) : 0);
        memcpy(out + i * record_size, &(struct process){pid, holders[i].bytes, ~0u, ~0u},
               record_size);
    }
    return OK;
}
int nvmlDeviceGetComputeRunningProcesses(device d, unsigned *count, char *out)
{
    return processes(d, count, out, 16);
}
int nvmlDeviceGetComputeRunningProcesses_v3(device d, unsigned *count, char *out)
{
    return processes(d, count, out, 24);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(device d, unsigned *count)
{
    NEED_DEVICE(d);
    *count = 0;
    return OK;
}
ALIAS(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses_v3)

/* Not simulated. PyTorch insists that the first three exist. */

static RETURNS(unsupported, NOT_SUPPORTED)
ALIAS(nvmlDeviceGetNvLinkRemoteDeviceType, unsupported)
ALIAS(nvmlDeviceGetNvLinkRemotePciInfo_v2, unsupported)
ALIAS(nvmlDeviceGetGpuFabricInfoV, unsupported)
ALIAS(nvmlDeviceGetTemperature, unsupported)
ALIAS(nvmlDeviceGetPowerUsage, unsupported)
ALIAS(nvmlDeviceGetClockInfo, unsupported)
