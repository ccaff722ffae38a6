/* How another process was started. */
#include "os/darwin/libproc.h"
#include "os/processes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>

/* The start of the string after the one at `at`, or NULL if that one has no end. */
static const char *skip(const char *at, const char *end)
{
    const char *nul = memchr(at, '\0', (size_t)(end - at));
    return nul ? nul + 1 : NULL;
}

/* A count, the executable's path, padding, that many arguments, and the environment up to an empty
 * string. It is a copy of the process's own stack, so it may hold anything. */
static rc_status parse(const char *block, size_t bytes, bool environment, rc_buffer *out)
{
    int count;
    const char *end = block + bytes;
    const char *at = bytes > sizeof count ? skip(block + sizeof count, end) : NULL;
    if (!at)
        return RC_ERR_PARSE;
    memcpy(&count, block, sizeof count);
    while (at < end && !*at)
        at++;
    const char *start = at;
    for (; count > 0 && skip(at, end); count--)
        at = skip(at, end);
    if (environment) {
        start = at;
        while (skip(at, end) && *at)
            at = skip(at, end);
    }
    rc_buffer_append(out, start, (size_t)(at - start));
    return rc_buffer_status(out);
}

/* With too little room the kernel drops the beginning, so it is given the most that can be. */
static rc_status read_strings(int64_t pid, bool environment, rc_buffer *out)
{
    rc_buffer_truncate(out, 0);
    int most_bytes = 0;
    if (sysctlbyname("kern.argmax", &most_bytes, &(size_t){sizeof most_bytes}, NULL, 0) != 0 ||
        most_bytes <= 0)
        return RC_ERR_UNSUPPORTED;
    size_t bytes = (size_t)most_bytes;
    char *block = malloc(bytes);
    if (!block)
        return RC_ERR_NOMEM;
    int name[] = {CTL_KERN, KERN_PROCARGS2, (int)pid};
    rc_process_state state;
    rc_status status;
    if (pid == name[2] && sysctl(name, RC_COUNT(name), block, &bytes, NULL, 0) == 0)
        status = parse(block, bytes, environment, out);
    else /* EINVAL stands for both */
        status =
            rc_os_process_look(pid, &state) == RC_OK && !state.ended ? RC_ERR_DENIED : RC_ERR_GONE;
    free(block);
    return status;
}

rc_status rc_os_process_arguments(int64_t pid, rc_buffer *out)
{
    return read_strings(pid, false, out);
}

rc_status rc_os_process_environment(int64_t pid, rc_buffer *out)
{
    return read_strings(pid, true, out);
}

rc_status rc_os_process_folder(int64_t pid, rc_buffer *out)
{
    rc_buffer_truncate(out, 0);
    struct proc_vnodepathinfo info;
    rc_status status = rc_libproc_info(pid, PROC_PIDVNODEPATHINFO, 0, &info, sizeof info);
    if (status != RC_OK)
        return status;
    const char *path = info.pvi_cdir.vip_path;
    rc_buffer_append(out, path, strnlen(path, sizeof info.pvi_cdir.vip_path));
    return rc_buffer_status(out);
}
