#include "gpu/torch_hook.h"

#include "gpu/allocator.h"
#include "gpu/runtime.h"
#include "os/dialect.h"
#include "os/os.h"

/* Releases of the ROCm build differ in which of the two they give. */
enum { DEVICE_TYPE_CUDA = 1, DEVICE_TYPE_HIP = 6 };

typedef struct {
    int8_t type;
    int8_t index;
} c10_device;

/* The device is passed on as a whole register, in case a release widens its fields. The audit
 * would then reject our reading of it, and the profiler would still get the right one. */
typedef union {
    c10_device fields;
    uint64_t whole;
} c10_device_argument;

/* Its mangled name spells out the argument types, so a release that changes them is not found
 * rather than misread. */
typedef void (*reporter)(void *, int64_t, size_t, size_t, c10_device_argument);

static _Atomic reporter original;
static bool installed;

static void hear(void *block, int64_t change_bytes, size_t live_bytes, size_t held_bytes,
                 c10_device_argument device)
{
    if (device.fields.type == DEVICE_TYPE_CUDA || device.fields.type == DEVICE_TYPE_HIP)
        rc_allocator_note(device.fields.index, change_bytes, live_bytes, held_bytes);
    original(block, change_bytes, live_bytes, held_bytes, device);
}

/* In CUDA's library or else in ROCm's: a build of PyTorch has only one. */
static rc_status redirect(rc_os_function target)
{
    rc_status status = rc_os_redirect_import(rc_os_torch_gpu_library, rc_os_torch_reporter, target);
    for (const char *const *name = rc_torch_hip_libraries; *name && status == RC_ERR_GONE; name++)
        status = rc_os_redirect_import(*name, rc_os_torch_reporter, target);
    return status;
}

rc_status rc_torch_hook_install(bool from_the_first)
{
    if (installed)
        return RC_OK;
    void *library = rc_os_library_find(rc_os_torch_core_library);
    if (!library)
        return RC_ERR_GONE;
    original = (reporter)rc_os_library_symbol(library, rc_os_torch_reporter);
    if (!original)
        return RC_ERR_UNSUPPORTED;
    rc_status status = redirect((rc_os_function)hear);
    installed = status == RC_OK;
    if (installed)
        rc_allocator_hook_started(from_the_first);
    return status;
}

void rc_torch_hook_remove(void)
{
    if (installed && redirect((rc_os_function)original) == RC_OK) {
        installed = false;
        rc_allocator_hook_stopped();
    }
}
