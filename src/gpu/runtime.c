#include "gpu/runtime.h"

#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>

enum { UUID_BYTES = 16, ADDRESS_TEXT_BYTES = 32 };

/* The two runtimes have the same calls under different names. */
typedef struct {
    rc_gpu_maker maker;
    const char *device, *name, *size, *attribute;
    int integrated; /* the number of that attribute */
} dialect;

static const dialect cuda_dialect = {RC_MAKER_NVIDIA,        "cuDeviceGet",
                                     "cuDeviceGetName",      "cuDeviceTotalMem_v2",
                                     "cuDeviceGetAttribute", 18};
static const dialect hip_dialect = {
    RC_MAKER_AMD,        "hipDeviceGet",          "hipDeviceGetName",
    "hipDeviceTotalMem", "hipDeviceGetAttribute", 16};

const char *const rc_torch_hip_libraries[] = {"libc10_hip.so", "c10_hip.dll", NULL};
static const char *const hip_libraries[] = {"libamdhip64.so",
                                            "libamdhip64.so.7",
                                            "libamdhip64.so.6",
                                            "libamdhip64.so.5",
                                            "amdhip64_7.dll",
                                            "amdhip64_6.dll",
                                            NULL};

static void *find_any(const char *const *names)
{
    void *library = NULL;
    for (; *names && !library; names++)
        library = rc_os_library_find(*names);
    return library;
}

static void ask_text(void *library, const char *call, int device, char *out, int room)
{
    rc_os_function ask = rc_os_library_symbol(library, call);
    if (!ask || ((int (*)(char *, int, int))ask)(out, room - 1, device) != 0)
        *out = '\0';
}

static bool describe(void *library, const dialect *calls, int ordinal, int *device, rc_card *card)
{
    rc_os_function ask = library ? rc_os_library_symbol(library, calls->device) : NULL;
    if (!ask || ((int (*)(int *, int))ask)(device, ordinal) != 0)
        return false;
    card->maker = calls->maker;
    ask_text(library, calls->name, *device, card->name, sizeof card->name);
    size_t bytes;
    ask = rc_os_library_symbol(library, calls->size);
    if (ask && ((int (*)(size_t *, int))ask)(&bytes, *device) == 0)
        card->capacity_bytes = rc_known(bytes);
    int integrated;
    ask = rc_os_library_symbol(library, calls->attribute);
    if (ask && ((int (*)(int *, int, int))ask)(&integrated, calls->integrated, *device) == 0)
        card->shares_ram = integrated == 1;
    return true;
}

/* These calls fail harmlessly if the program has not initialised CUDA. */
static bool ask_cuda(int ordinal, rc_runtime_device *out)
{
    void *cuda = rc_os_library_find(rc_os_cuda_library);
    int device;
    if (!describe(cuda, &cuda_dialect, ordinal, &device, &out->card))
        return false;
    rc_os_function ask = rc_os_library_symbol(cuda, "cuDeviceGetUuid_v2");
    if (!ask)
        ask = rc_os_library_symbol(cuda, "cuDeviceGetUuid"); /* for a slice, its whole card's */
    unsigned char uuid[UUID_BYTES];
    if (!ask || ((int (*)(unsigned char *, int))ask)(uuid, device) != 0)
        return true;
    for (int i = 0, length = 0; i < UUID_BYTES; i++) {
        bool dash = i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(out->uuid + length, sizeof out->uuid - (size_t)length, "%s%02x",
                           dash ? "-" : "", uuid[i]);
    }
    return true;
}

/* As in "0000:c1:00.0". */
static bool parse_address(const char *text, rc_pci_address *out)
{
    unsigned *fields[] = {&out->domain, &out->bus, &out->device, &out->function};
    static const char endings[] = "::.";
    for (size_t i = 0; i < RC_COUNT(fields); i++) {
        char *end;
        *fields[i] = (unsigned)strtoul(text, &end, 16);
        if (end == text || *end != endings[i])
            return false;
        text = end + 1;
    }
    return true;
}

static bool ask_hip(void *hip, int ordinal, rc_runtime_device *out)
{
    int device;
    if (!describe(hip, &hip_dialect, ordinal, &device, &out->card))
        return false;
    char address[ADDRESS_TEXT_BYTES] = "";
    ask_text(hip, "hipDeviceGetPCIBusId", device, address, sizeof address);
    out->has_address = parse_address(address, &out->address);
    return true;
}

bool rc_runtime_identify(int ordinal, bool started, rc_runtime_device *out)
{
    *out = (rc_runtime_device){0};
    /* Other libraries, such as MPI's, load both runtimes. A ROCm build of PyTorch settles it. */
    void *torch = find_any(rc_torch_hip_libraries);
    if (!torch && ask_cuda(ordinal, out))
        return true;
    return started &&
           (ask_hip(torch, ordinal, out) || ask_hip(find_any(hip_libraries), ordinal, out));
}
