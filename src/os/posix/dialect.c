#include "os/dialect.h"

#include <stdlib.h>

const bool rc_os_has_signals = true;
const bool rc_os_peak_is_lifelong = false;
const char rc_os_separators[] = "/";
const char *const rc_os_pythons_nearby[] = {"python3", NULL};

const char rc_os_torch_reporter[] = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
const char rc_os_torch_core_library[] = "libc10.so";
const char rc_os_torch_gpu_library[] = "libc10_cuda.so";

bool rc_os_variable(const char *name, rc_buffer *out)
{
    const char *value = getenv(name);
    rc_buffer_add(out, value ? value : "");
    return value && *value;
}

int rc_os_memalign(void **block, size_t alignment, size_t bytes)
{
    return posix_memalign(block, alignment, bytes);
}
