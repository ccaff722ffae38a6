/* Matches CUDA ordinals to NVML's devices. The two number the cards differently, and only CUDA
 * obeys CUDA_VISIBLE_DEVICES, so the UUID is the link. */
#include "gpu/driver.h"

#include "gpu/nvml.h"
#include "os/os.h"

#include <stdio.h>

enum { UUID_BYTES = 16 };

typedef struct {
    bool known;
    rc_nvml_device handle; /* NULL where NVML doesn't know the device */
    rc_reading capacity_bytes;
} link;

static link links[RC_MAX_GPUS];
static int64_t owner;

/* The driver's state doesn't survive a fork, so a child of its first user learns nothing. */
static bool usable(void)
{
    if (!owner)
        owner = rc_os_pid();
    return owner == rc_os_pid();
}

static rc_nvml_device find_by_uuid(const unsigned char uuid[UUID_BYTES])
{
    static const char *const kinds[] = {"GPU", "MIG"};
    rc_nvml_device handle = NULL;
    for (size_t k = 0; k < RC_COUNT(kinds) && !handle; k++) {
        char text[RC_CARD_TEXT_BYTES];
        int length = snprintf(text, sizeof text, "%s", kinds[k]);
        for (int i = 0; i < UUID_BYTES; i++) {
            bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%02x",
                               dash ? "-" : "", uuid[i]);
        }
        handle = rc_nvml_by_uuid(text);
    }
    return handle;
}

/* These calls need no context, and fail harmlessly if the program has not initialised CUDA. */
static link make_link(int ordinal)
{
    void *cuda = rc_os_library_find(rc_os_cuda_library);
    if (!cuda)
        return (link){0};
    rc_os_function get_device = rc_os_library_symbol(cuda, "cuDeviceGet");
    rc_os_function get_size = rc_os_library_symbol(cuda, "cuDeviceTotalMem_v2");
    rc_os_function get_uuid = rc_os_library_symbol(cuda, "cuDeviceGetUuid_v2");
    if (!get_uuid)
        get_uuid = rc_os_library_symbol(cuda, "cuDeviceGetUuid");
    int device;
    if (!get_device || ((int (*)(int *, int))get_device)(&device, ordinal) != 0)
        return (link){0};

    link made = {.known = true};
    size_t bytes;
    if (get_size && ((int (*)(size_t *, int))get_size)(&bytes, device) == 0)
        made.capacity_bytes = rc_known(bytes);
    unsigned char uuid[UUID_BYTES];
    if (get_uuid && ((int (*)(unsigned char *, int))get_uuid)(uuid, device) == 0)
        made.handle = find_by_uuid(uuid);
    return made;
}

/* NULL if there is nothing to learn. The caller holds RC_LOCK_DRIVER. */
static const link *find_link(int ordinal)
{
    if (ordinal < 0 || ordinal >= RC_MAX_GPUS || !usable())
        return NULL;
    if (!links[ordinal].known)
        links[ordinal] = make_link(ordinal);
    return &links[ordinal];
}

void rc_driver_read(int ordinal, bool brief, rc_card *out)
{
    *out = (rc_card){0};
    rc_os_lock(RC_LOCK_DRIVER);
    const link *device = find_link(ordinal);
    if (device) {
        out->capacity_bytes = device->capacity_bytes;
        if (device->handle)
            rc_nvml_find_users(device->handle, rc_os_pid(), out);
        if (device->handle && !brief)
            rc_nvml_describe(device->handle, out);
    }
    rc_os_unlock(RC_LOCK_DRIVER);
}

rc_card_load rc_driver_read_load(int ordinal)
{
    rc_os_lock(RC_LOCK_DRIVER);
    const link *device = find_link(ordinal);
    rc_card_load load = device && device->handle ? rc_nvml_load(device->handle) : (rc_card_load){0};
    rc_os_unlock(RC_LOCK_DRIVER);
    return load;
}

size_t rc_driver_list(rc_card *out, size_t room)
{
    size_t found = 0;
    rc_os_lock(RC_LOCK_DRIVER);
    unsigned count = usable() ? rc_nvml_count() : 0;
    for (unsigned i = 0; i < count && found < room; i++) {
        rc_nvml_device handle = rc_nvml_by_index(i);
        if (!handle)
            continue; /* one that this user may not open */
        out[found] = (rc_card){0};
        rc_nvml_find_users(handle, rc_os_pid(), &out[found]);
        rc_nvml_describe(handle, &out[found++]);
    }
    rc_os_unlock(RC_LOCK_DRIVER);
    return found;
}

rc_reading rc_driver_start_code(void)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_reading code = usable() ? rc_nvml_start_code() : RC_UNKNOWN;
    rc_os_unlock(RC_LOCK_DRIVER);
    return code;
}

rc_card_load rc_driver_card_load(unsigned index)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_nvml_device handle = usable() ? rc_nvml_by_index(index) : NULL;
    rc_card_load load = handle ? rc_nvml_load(handle) : (rc_card_load){0};
    rc_os_unlock(RC_LOCK_DRIVER);
    return load;
}

rc_status rc_driver_card_users(unsigned index, rc_array *users)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_nvml_device handle = usable() ? rc_nvml_by_index(index) : NULL;
    rc_status status = handle ? rc_nvml_list_users(handle, users) : RC_ERR_UNSUPPORTED;
    rc_os_unlock(RC_LOCK_DRIVER);
    return status;
}
