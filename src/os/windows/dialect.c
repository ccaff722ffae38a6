/* What Windows calls by other names, and the signals that it lacks. */
#include "os/dialect.h"

#include "os/guard.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

const bool rc_os_has_signals = false;
const bool rc_os_peak_is_lifelong = true;
const char rc_os_separators[] = "/\\:";

/* In a virtual environment, and elsewhere. */
const char *const rc_os_pythons_nearby[] = {"python.exe", "..\\python.exe", NULL};

const char rc_os_torch_reporter[] = "?reportMemoryUsageToProfiler@c10@@YAXPEAX_J_K2UDevice@1@@Z";
const char rc_os_torch_core_library[] = "c10.dll";
const char rc_os_torch_gpu_library[] = "c10_cuda.dll";

/* Python can be told that one of the C runtime's few signals has come. Programs leave this one
 * alone, and abort() ends the process whatever its handler does. */
const int rc_os_nudge_signal = SIGABRT;

void rc_os_nudge(uint64_t thread_id)
{
    (void)thread_id;
}

void rc_os_interrupt(int64_t pid, uint64_t start_ticks)
{
    (void)pid, (void)start_ticks;
}

uint64_t rc_os_thread_id(void)
{
    return GetCurrentThreadId();
}

bool rc_os_variable(const char *name, rc_buffer *out)
{
    wchar_t *wide = rc_win_widen(name, strlen(name));
    DWORD room = wide ? GetEnvironmentVariableW(wide, NULL, 0) : 0;
    wchar_t *value = room ? calloc(room, sizeof *value) : NULL;
    if (value)
        GetEnvironmentVariableW(wide, value, room);
    size_t length = value ? wcslen(value) : 0;
    rc_win_narrow(out, value, length);
    free(value);
    free(wide);
    return length > 0;
}

/* No library here imports it, so nothing is sent this way. */
int rc_os_memalign(void **block, size_t alignment, size_t bytes)
{
    (void)block, (void)alignment, (void)bytes;
    return ENOSYS;
}
