/* libnvidia-ml.so.1. It sees every device, whatever CUDA_VISIBLE_DEVICES says, and opens no
 * context. A device handle is its `gpu` plus one. README.md has the settings, and `build` the
 * drivers of other ages that the WITH and WITHOUT macros make. */
#include "sim.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNINITIALIZED = 1,
    INVALID = 2,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    TOO_SMALL = 7,
    WRONG_VERSION = 25
};
typedef uintptr_t device;
#define SPLIT ((device)SPLIT_CARD + 1)
#define SLOTS 7 /* for slices, which fill them from the last */

static _Atomic int users;
#define NEED_INIT                                                                                  \
    if (users <= 0)                                                                                \
    return UNINITIALIZED
#define NEED_DEVICE(d)                                                                             \
    NEED_INIT;                                                                                     \
    if (d == SPLIT ? !sim_slices() : d < 1 || d > (device)sim_gpus())                              \
    return INVALID
#define NEED_ANSWER(d)                                                                             \
    NEED_DEVICE(d);                                                                                \
    if (sim_quirk("unsupported"))                                                                  \
    return NOT_SUPPORTED
#define NEED_ACCESS(d)                                                                             \
    NEED_ANSWER(d);                                                                                \
    if (d == SPLIT)                                                                                \
    return NO_PERMISSION

static unsigned whole_cards(void) { return sim_gpus() - sim_slices(); }
static unsigned slot_of(device d) { return SLOTS - 1 - (sim_gpus() - d); }

static int copy(char *out, unsigned size, const char *text)
{
    if (strlen(text) >= size)
        return TOO_SMALL;
    strcpy(out, text);
    return OK;
}

int nvmlInit_v2(void)
{
    int code = sim_setting("SIMGPU_NVML_START", OK, 0, 999);
    users += code == OK;
    return code;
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
    *count = whole_cards() + (sim_slices() > 0);
    return OK;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *out)
{
    device d = index < whole_cards() ? index + 1 : index == whole_cards() ? SPLIT : 0;
    NEED_DEVICE(d);
    if (index == 0 && sim_quirk("denied"))
        return NO_PERMISSION;
    *out = d;
    return OK;
}
int nvmlDeviceGetHandleByUUID(const char *wanted, device *out)
{
    NEED_INIT;
    for (int gpu = 0; gpu <= SPLIT_CARD; gpu++) {
        char uuid[41];
        sim_uuid_text(gpu, uuid);
        if ((gpu == SPLIT_CARD ? sim_slices() : gpu < sim_gpus()) && !strcmp(uuid, wanted)) {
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
    NEED_ANSWER(d);
    *index = d == SPLIT ? whole_cards() : sim_is_slice(d - 1) ? slot_of(d) : d - 1;
    return OK;
}
int nvmlDeviceGetName(device d, char *out, unsigned size)
{
    NEED_ANSWER(d);
    return copy(out, size, sim_is_slice(d - 1) ? GPU_NAME " MIG 1g" : GPU_NAME);
}
int nvmlDeviceGetUUID(device d, char *out, unsigned size)
{
    NEED_DEVICE(d);
    char uuid[41];
    sim_uuid_text(d - 1, uuid);
    return copy(out, size, uuid);
}

/* MIG */

#ifndef WITHOUT_MIG
int nvmlDeviceGetMigMode(device d, unsigned *current, unsigned *pending)
{
    NEED_ANSWER(d);
    *current = *pending = d == SPLIT;
    return sim_is_slice(d - 1) ? INVALID : OK;
}
int nvmlDeviceGetMaxMigDeviceCount(device d, unsigned *count)
{
    NEED_ANSWER(d);
    *count = d == SPLIT ? SLOTS : 0;
    return OK;
}
int nvmlDeviceGetMigDeviceHandleByIndex(device d, unsigned slot, device *out)
{
    NEED_ANSWER(d);
    if (d != SPLIT || slot >= SLOTS)
        return INVALID;
    *out = sim_gpus() - (SLOTS - 1 - slot);
    return (int)slot >= SLOTS - sim_slices() ? OK : NOT_FOUND;
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device d, device *out)
{
    NEED_ANSWER(d);
    *out = SPLIT;
    return sim_is_slice(d - 1) ? OK : INVALID;
}
int nvmlDeviceGetGpuInstanceId(device d, unsigned *id)
{
    NEED_ANSWER(d);
    *id = d - 1;
    return sim_is_slice(d - 1) ? OK : NOT_SUPPORTED;
}
#endif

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
    NEED_ACCESS(d);
    if (sim_quirk("unified"))
        return NOT_SUPPORTED;
    size_t used = sim_used(d - 1);
    *out = (struct memory){sim_capacity(), sim_capacity() - used, used};
    return OK;
}
#ifndef WITHOUT_MEMORY_V2
int nvmlDeviceGetMemoryInfo_v2(device d, struct memory_v2 *out)
{
    NEED_ACCESS(d);
    if (sim_quirk("unified"))
        return NOT_SUPPORTED;
    if (out->version != (sizeof *out | 2u << 24))
        return WRONG_VERSION;
    size_t used = sim_used(d - 1);
    *out = (struct memory_v2){out->version, sim_capacity(), 0, sim_capacity() - used, used};
    return OK;
}
#endif
int nvmlDeviceGetUtilizationRates(device d, unsigned rates[2])
{
    NEED_ANSWER(d);
    if (d == SPLIT || sim_is_slice(d - 1))
        return NOT_SUPPORTED;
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

/* Processes. An earlier version of a record is the beginning of a later one. */

struct process {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
    uint64_t protected_bytes;
};

/* The ledger gives 0 for a process in another namespace. */
static unsigned listed_id(int pid)
{
    if (pid > 0)
        return pid + sim_setting("SIMGPU_PID_OFFSET", 0, 0, 1 << 30);
    const char *path = getenv("SIMGPU_OUTSIDER");
    FILE *file = path ? fopen(path, "re") : NULL;
    char line[32] = "";
    if (file && !fgets(line, sizeof line, file))
        *line = 0;
    if (file)
        (void)fclose(file);
    return strtoul(line, NULL, 10);
}

/* With the quirk, the list outgrows the caller's room twice in a row before it holds still. */
static unsigned newcomers(unsigned room)
{
    static __thread unsigned calls, added;
    if (!sim_quirk("growing"))
        return 0;
    if (calls++ % 3 < 2)
        added = room + 1;
    return added;
}

static int processes(device d, unsigned *count, char *out, size_t record_size)
{
    NEED_ACCESS(d);
    struct sim_holder holders[MAX_PROCS];
    unsigned room = *count, real = sim_quirk("unlisted") ? 0 : sim_holders(d - 1, holders);
    unsigned idle = real ? newcomers(room) : 0;
    *count = idle + real;
    if (*count > room)
        return TOO_SMALL;
    if (*count && !out)
        return INVALID;
    for (unsigned i = 0; i < *count; i++) {
        struct process entry = {0, 0, ~0u, ~0u, 0};
        if (i >= idle) {
            entry.pid = listed_id(holders[i - idle].pid);
            entry.bytes = sim_quirk("sizeless") ? UINT64_MAX : holders[i - idle].bytes;
        }
        memcpy(out + i * record_size, &entry, record_size);
    }
    return OK;
}

static int none(device d, unsigned *count)
{
    NEED_ACCESS(d);
    *count = 0;
    return OK;
}

#ifndef WITHOUT_V1
int nvmlDeviceGetComputeRunningProcesses(device d, unsigned *count, char *out)
{
    return processes(d, count, out, 16);
}
#endif
#ifndef WITHOUT_V2
int nvmlDeviceGetComputeRunningProcesses_v2(device d, unsigned *count, char *out)
{
    return processes(d, count, out, 24);
}
#endif
#ifdef WITH_WIDE_V3
RETURNS(nvmlDeviceGetConfComputeMemSizeInfo, NOT_SUPPORTED)
#define V3_BYTES 32
#else
#define V3_BYTES 24
#endif
#ifndef WITHOUT_V3
int nvmlDeviceGetComputeRunningProcesses_v3(device d, unsigned *count, char *out)
{
    return processes(d, count, out, V3_BYTES);
}
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v3, none)
#endif
ALIAS(nvmlDeviceGetGraphicsRunningProcesses, none)

/* Not simulated. PyTorch insists that the first three exist. */

static RETURNS(unsupported, NOT_SUPPORTED)
ALIAS(nvmlDeviceGetNvLinkRemoteDeviceType, unsupported)
ALIAS(nvmlDeviceGetNvLinkRemotePciInfo_v2, unsupported)
ALIAS(nvmlDeviceGetGpuFabricInfoV, unsupported)
ALIAS(nvmlDeviceGetTemperature, unsupported)
ALIAS(nvmlDeviceGetPowerUsage, unsupported)
ALIAS(nvmlDeviceGetClockInfo, unsupported)
