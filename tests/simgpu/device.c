/* Which devices exist, which of them CUDA may see, and what they are like. */
#include "sim.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int gpus, slices, ordinals, visible[MAX_GPUS];
static size_t capacity;

long sim_setting(const char *name, long fallback, long low, long high)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < low || value > high) {
        fprintf(stderr, "simgpu: %s must be a number from %ld to %ld, not '%s'\n", name, low, high,
                text);
        _Exit(2);
    }
    return value;
}

static void configure(void)
{
    gpus = sim_setting("SIMGPU_DEVICES", 1, 0, MAX_GPUS);
    slices = sim_setting("SIMGPU_SLICES", 0, 0, gpus);
    capacity = sim_setting("SIMGPU_MIB", 2048, 1, 1 << 20) * MIB;
}

static pthread_once_t configured = PTHREAD_ONCE_INIT;
int sim_gpus(void)
{
    pthread_once(&configured, configure);
    return gpus;
}
size_t sim_capacity(void)
{
    pthread_once(&configured, configure);
    return capacity;
}

int sim_slices(void)
{
    pthread_once(&configured, configure);
    return slices;
}
int sim_is_slice(int gpu) { return gpu < sim_gpus() && gpu >= sim_gpus() - sim_slices(); }

int sim_quirk(const char *word)
{
    const char *quirks = getenv("SIMGPU_QUIRKS");
    return quirks && strstr(quirks, word);
}

void sim_uuid(int gpu, unsigned char out[16])
{
    for (int i = 0; i < 16; i++)
        out[i] = 0xa0 + gpu + 17 * i;
}

void sim_uuid_text(int gpu, char out[41])
{
    unsigned char id[16];
    sim_uuid(gpu, id);
    out += sprintf(out, sim_is_slice(gpu) ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++)
        out +=
            sprintf(out, i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", id[i]);
}

/* The older name of a slice: MIG-<its card's UUID>/<GPU instance>/<compute instance>. */
static int parse_old_slice(const char *text, size_t length)
{
    char card[41], name[80];
    sim_uuid_text(SPLIT_CARD, card);
    for (int gpu = sim_gpus() - sim_slices(); gpu < sim_gpus(); gpu++)
        if ((size_t)sprintf(name, "MIG-%s/%d/0", card, gpu) == length &&
            !memcmp(name, text, length))
            return gpu;
    return -1;
}

/* The whole cards, and the first slice of one that is split. */
static int numbered(void) { return sim_gpus() - sim_slices() + (sim_slices() > 0); }

/* One entry of CUDA_VISIBLE_DEVICES: an index, or a prefix of exactly one UUID. */
static int parse_entry(const char *text, size_t length)
{
    if (strncmp(text, "MIG-GPU-", 8) == 0)
        return parse_old_slice(text, length);
    if (strncmp(text, "GPU-", 4) != 0 && strncmp(text, "MIG-", 4) != 0) {
        char *end;
        long index = strtol(text, &end, 10);
        return end > text && index >= 0 && index < numbered() ? index : -1;
    }
    int found = -1;
    for (int gpu = 0; gpu < sim_gpus(); gpu++) {
        char uuid[41];
        sim_uuid_text(gpu, uuid);
        if (strncmp(uuid, text, length) != 0)
            continue;
        if (found >= 0)
            return -1;
        found = gpu;
    }
    return found;
}

/* Read once, at the first CUDA call. A bad entry ends the list; a repeated one empties it. */
static void choose_visible(void)
{
    const char *text = getenv("CUDA_VISIBLE_DEVICES");
    if (!text) {
        for (; ordinals < numbered(); ordinals++)
            visible[ordinals] = ordinals;
        return;
    }
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stays inside the string */
    for (unsigned seen = 0; *text; text += *text == ',') {
        size_t length = strcspn(text, ",");
        int gpu = parse_entry(text, length);
        if (gpu < 0)
            return;
        if (seen & 1u << gpu) {
            ordinals = 0;
            return;
        }
        seen |= 1u << gpu;
        visible[ordinals++] = gpu;
        text += length;
    }
}

int sim_ordinals(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_visible);
    return ordinals;
}

int sim_gpu(int ordinal)
{
    return ordinal >= 0 && ordinal < sim_ordinals() ? visible[ordinal] : -1;
}

/* Indexed by cudaDeviceAttr, which CUdevice_attribute matches. Anything not listed is 0. */
int sim_attribute(int gpu, int attribute)
{
    static const int table[] = {
        [1] = 1024,      [2] = 1024,     [3] = 1024,
        [4] = 64,                                       /* threads per block; block x, y, z */
        [5] = INT32_MAX, [6] = 65535,    [7] = 65535,   /* grid x, y, z */
        [8] = 49152,     [81] = 167936,  [97] = 166912, /* shared memory: block, SM, opt-in */
        [9] = 65536,     [10] = 32,      [14] = 512,  /* constant memory, warp, texture alignment */
        [12] = 65536,    [82] = 65536,                /* registers: block, SM */
        [13] = 1410000,  [36] = 1215000, [37] = 5120, /* clock, memory clock, bus width */
        [16] = 108,      [39] = 2048,    [106] = 32,  /* SMs; threads and blocks per SM */
        [38] = 40 << 20, [75] = 8,       [76] = 0,    /* L2; compute capability 8.0 */
        [19] = 1,        [41] = 1,       [99] = 1,
        [102] = 1, /* host mapping, UVA, host register, VMM */
    };
    if (attribute == 18)
        return sim_quirk("unified"); /* integrated */
    if (attribute == 33)
        return gpu + 1; /* PCI bus */
    return attribute >= 0 && attribute < (int)(sizeof table / sizeof *table) ? table[attribute] : 0;
}

static const struct error {
    int code;
    const char *name, *text;
} errors[] = {
    {OK, "cudaSuccess", "no error"},
    {E_VALUE, "cudaErrorInvalidValue", "invalid argument"},
    {E_MEMORY, "cudaErrorMemoryAllocation", "out of memory"},
    {E_NO_DEVICE, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
    {E_DEVICE, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {E_CONTEXT, "cudaErrorDeviceUninitialized", "invalid device context"},
    {700, "cudaErrorIllegalAddress", "an illegal memory access was encountered"},
    {710, "cudaErrorAssert", "device-side assert triggered"},
    {E_UNSUPPORTED, "cudaErrorNotSupported", "operation not supported by simgpu"},
    {-1, "cudaErrorUnknown", "unknown to simgpu (did a call reach the real CUDA runtime?)"},
};

static const struct error *find_error(int code)
{
    const struct error *e = errors;
    while (e->code != code && e->code != -1)
        e++;
    return e;
}

const char *sim_error_name(int code) { return find_error(code)->name; }
const char *sim_error_text(int code) { return find_error(code)->text; }
