/* What the files of this folder share: errors, text in UTF-16, and waiting. */
#ifndef RC_OS_WINDOWS_WIN32_H
#define RC_OS_WINDOWS_WIN32_H

#include "os/dialect.h"
#include "os/whole_files.h"

#include <windows.h>

enum {
    RC_WIN_NS_PER_TICK = 100,  /* the unit of all the system's times */
    RC_WIN_MOST_UNITS = 32768, /* in a path */
    RC_WIN_KILLED = 137        /* the status that we end a process with, as SIGKILL would */
};

/* The nearest errno to GetLastError(). */
int rc_win_errno(void);

/* For a call that returned `succeeded`. */
static inline rc_status rc_win_outcome(BOOL succeeded)
{
    return succeeded ? RC_OK : rc_os_file_failure(rc_win_errno());
}

/* Windows promises that a handle has only 32 significant bits. */
static inline rc_file rc_win_file(HANDLE handle)
{
    return (rc_file){handle ? (int)(intptr_t)handle : -1};
}

static inline HANDLE rc_win_handle(rc_file file)
{
    return (HANDLE)(intptr_t)file.handle; /* NOLINT(performance-no-int-to-ptr): it is no address */
}

static inline uint64_t rc_win_join(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t rc_win_ticks(FILETIME time)
{
    return rc_win_join(time.dwHighDateTime, time.dwLowDateTime);
}

/* Text. What these return is the caller's to free, or NULL with the cause in GetLastError(). */

wchar_t *rc_win_widen(const char *text, size_t bytes);

/* Absolute, and in a form that may be longer than MAX_PATH. */
wchar_t *rc_win_path(const char *path);

/* Appends `count` units as UTF-8. */
void rc_win_narrow(rc_buffer *out, const wchar_t *text, size_t count);

/* Opens a file or a folder, and lets others read, write, rename and remove it meanwhile. */
rc_status rc_win_open(const char *path, DWORD access, DWORD disposition, rc_file *out);

/* A lock on a byte far past the end: Windows lets nobody else read or write what is locked. */
BOOL rc_win_lock(rc_file file, DWORD flags);

/* A file that is being replaced may have no name for a moment. While one process holds this, no
 * other is in that moment. */
HANDLE rc_win_hold_names(void);
void rc_win_release_names(HANDLE hold);

/* Returns the index of the first of up to three objects that is signalled, or else `count`. */
size_t rc_win_wait(const HANDLE *objects, size_t count, uint64_t duration_ns);

/* In place of what Ctrl-C, Ctrl-Break and a closed console do, sets the event that it returns. */
HANDLE rc_win_take_breaks(void);

#endif
