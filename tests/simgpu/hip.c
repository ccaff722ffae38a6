/* libamdhip64.so: the calls that say which device an ordinal is. Device N is on PCI bus N + 1. */
#include "sim.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INTEGRATED = 16 };

/* The index that a list has at `place`, or -1. With no list, all keep their places. */
static int pick(const char *list, int place)
{
    if (!list || place < 0)
        return place;
    for (; place > 0 && list; place--)
        list = (list = strchr(list, ',')) ? list + 1 : NULL;
    char *end = NULL;
    int index = list ? strtol(list, &end, 10) : -1;
    return end == list ? -1 : index;
}

/* ROCr filters first, and HIP chooses among the rest. */
static int gpu_of(int ordinal)
{
    const char *list = getenv("HIP_VISIBLE_DEVICES");
    int gpu = pick(getenv("ROCR_VISIBLE_DEVICES"),
                   pick(list ? list : getenv("CUDA_VISIBLE_DEVICES"), ordinal));
    return gpu < sim_gpus() ? gpu : -1;
}

static int check(int ordinal) { return gpu_of(ordinal) >= 0 ? OK : E_DEVICE; }

int hipDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check(ordinal);
}
int hipDeviceGetName(char *out, int size, int device)
{
    snprintf(out, size, "Simulated AMD GPU");
    return check(device);
}
int hipDeviceTotalMem(size_t *bytes, int device)
{
    *bytes = sim_capacity();
    return check(device);
}
int hipDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == INTEGRATED && sim_quirk("unified");
    return check(device);
}
int hipDeviceGetPCIBusId(char *out, int size, int device)
{
    snprintf(out, size, "0000:%02x:00.0", gpu_of(device) + 1);
    return check(device);
}
