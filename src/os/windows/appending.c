#include "os/appending.h"

#include "os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { ACCESS_BYTES = 4096 };

int rc_os_file_stamp(rc_file file, rc_stamp *out)
{
    BY_HANDLE_FILE_INFORMATION info;
    if (!GetFileInformationByHandle(rc_win_handle(file), &info))
        return rc_win_errno();
    *out = (rc_stamp){
        .device = info.dwVolumeSerialNumber,
        .number = rc_win_join(info.nFileIndexHigh, info.nFileIndexLow),
        .size_bytes = rc_win_join(info.nFileSizeHigh, info.nFileSizeLow),
        .changed_ns = rc_win_ticks(info.ftLastWriteTime) * RC_WIN_NS_PER_TICK,
    };
    return 0;
}

bool rc_os_path_was_replaced(const char *path, const rc_stamp *stamp)
{
    rc_file named;
    rc_status status = rc_win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, &named);
    rc_stamp now = *stamp;
    if (status == RC_OK)
        rc_os_file_stamp(named, &now);
    rc_os_file_close(&named);
    return status == RC_ERR_GONE || now.number != stamp->number;
}

static rc_status open_or_make(const char *path, rc_file *out)
{
    rc_status status = rc_win_open(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, out);
    if (status != RC_ERR_GONE)
        return status;
    HANDLE hold = rc_win_hold_names();
    status = rc_os_file_open(path, RC_OPEN_APPEND, out);
    rc_win_release_names(hold);
    return status;
}

rc_status rc_os_file_open_locked(const char *path, rc_file *out)
{
    rc_path_info info;
    *out = RC_NO_FILE;
    if (rc_os_path_info(path, &info) == RC_OK && info.is_folder)
        return rc_os_file_failure(EISDIR);
    rc_status status = open_or_make(path, out);
    if (status == RC_OK)
        rc_win_lock(*out, LOCKFILE_EXCLUSIVE_LOCK);
    return status;
}

int rc_os_file_write_quietly(rc_file file, const void *bytes, size_t count)
{
    return rc_os_file_write(file, bytes, count) == RC_OK ? 0 : rc_os_file_error();
}

/* The access list came with rc_os_replace_begin. */
void rc_os_file_copy_access(rc_file from, rc_file to)
{
    const SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION;
    _Alignas(void *) char access[ACCESS_BYTES];
    DWORD needed;
    rc_file owned = rc_win_file(
        ReOpenFile(rc_win_handle(to), WRITE_OWNER, FILE_SHARE_READ | FILE_SHARE_WRITE, 0));
    if (owned.handle >= 0 &&
        GetKernelObjectSecurity(rc_win_handle(from), parts, access, sizeof access, &needed))
        SetKernelObjectSecurity(rc_win_handle(owned), parts, access);
    rc_os_file_close(&owned);
}

/* Streams. The standard ones have the names that they have on other systems. */

static DWORD standard_stream(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STD_OUTPUT_HANDLE;
    return strcmp(path, "/dev/stderr") == 0 ? STD_ERROR_HANDLE : 0;
}

bool rc_os_path_is_stream(const char *path)
{
    wchar_t *full = rc_win_path(path);
    bool is_device = full && wcsncmp(full, L"\\\\.\\", 4) == 0; /* NUL, CON or a named pipe */
    free(full);
    return is_device || standard_stream(path);
}

int rc_os_stream_open(const char *path, rc_file *out)
{
    if (!standard_stream(path))
        return rc_win_open(path, GENERIC_WRITE, OPEN_EXISTING, out) ? rc_os_file_error() : 0;
    HANDLE self = GetCurrentProcess();
    HANDLE copy = NULL;
    BOOL copied = DuplicateHandle(self, GetStdHandle(standard_stream(path)), self, &copy, 0, FALSE,
                                  DUPLICATE_SAME_ACCESS);
    *out = rc_win_file(copy);
    return copied ? 0 : rc_win_errno();
}

int rc_os_path_absolute(const char *path, rc_buffer *out)
{
    if (standard_stream(path)) {
        rc_buffer_add(out, path);
    } else {
        wchar_t *full = rc_win_path(path);
        if (!full)
            return rc_win_errno();
        rc_win_narrow(out, full, wcslen(full));
        free(full);
    }
    return out->failed ? ENOMEM : 0;
}
