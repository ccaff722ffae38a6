/* The small ways in which Windows differs from the POSIX systems. */
#ifndef RC_OS_DIALECT_H
#define RC_OS_DIALECT_H

#include "base/buffer.h"

#include <string.h>

/* Without them no thread can be nudged, and no process interrupted or asked to end. */
extern const bool rc_os_has_signals;

/* Whether nobody at all can restart this process's peak counter. */
extern const bool rc_os_peak_is_lifelong;

/* What may come before the last part of a path. */
extern const char rc_os_separators[];

/* The length of the part of `path` that names its folder, with the last separator. */
static inline size_t rc_os_folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !strchr(rc_os_separators, path[length - 1]))
        length--;
    return length;
}

/* Appends an environment variable, in the encoding of paths. False if it is unset or empty. */
bool rc_os_variable(const char *name, rc_buffer *out);

/* Where Python may be, from the folder that pip puts programs in; the list ends with NULL. */
extern const char *const rc_os_pythons_nearby[];

/* posix_memalign(), where there is one. */
int rc_os_memalign(void **block, size_t alignment, size_t bytes);

/* c10::reportMemoryUsageToProfiler, the library that defines it, and the one that calls it. */
extern const char rc_os_torch_reporter[];
extern const char rc_os_torch_core_library[];
extern const char rc_os_torch_gpu_library[];

#endif
