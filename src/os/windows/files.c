/* Open files. */
#include "os/windows/win32.h"

#include <errno.h>
#include <io.h>
#include <stdlib.h>

enum { MOST_BYTES_AT_ONCE = 1 << 24 };

#define AT_THE_END UINT64_MAX
#define LOCKED_BYTE ((uint64_t)1 << 62)

static OVERLAPPED place(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

rc_status rc_win_open(const char *path, DWORD access, DWORD disposition, rc_file *out)
{
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    DWORD flags = disposition == OPEN_EXISTING ? FILE_FLAG_BACKUP_SEMANTICS : 0; /* for a folder */
    wchar_t *wide = rc_win_path(path);
    *out = wide ? rc_win_file(CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL))
                : RC_NO_FILE;
    rc_status status = rc_win_outcome(out->handle >= 0);
    free(wide);
    return status;
}

rc_status rc_os_file_open(const char *path, rc_open_mode mode, rc_file *out)
{
    static const struct {
        DWORD access;
        DWORD disposition;
    } ways[] = {
        [RC_OPEN_READ] = {GENERIC_READ, OPEN_EXISTING},
        [RC_OPEN_APPEND] = {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS},
        [RC_OPEN_NEW] = {GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_NEW},
    };
    return rc_win_open(path, ways[mode].access, ways[mode].disposition, out);
}

void rc_os_file_close(rc_file *file)
{
    if (file->handle >= 0)
        CloseHandle(rc_win_handle(*file));
    *file = RC_NO_FILE;
}

/* A handle that could only append could not truncate, so each write asks for the end. */
rc_status rc_os_file_write(rc_file file, const void *bytes, size_t count)
{
    bool has_end = GetFileType(rc_win_handle(file)) == FILE_TYPE_DISK;
    for (size_t done = 0; done < count;) {
        OVERLAPPED end = place(AT_THE_END);
        DWORD written;
        if (!WriteFile(rc_win_handle(file), (const char *)bytes + done,
                       (DWORD)rc_min(count - done, MOST_BYTES_AT_ONCE), &written,
                       has_end ? &end : NULL))
            return rc_win_outcome(false);
        done += written;
    }
    return RC_OK;
}

void rc_os_overwrite(rc_file file, uint64_t offset, const void *bytes, size_t count)
{
    OVERLAPPED at = place(offset);
    DWORD written;
    WriteFile(rc_win_handle(file), bytes, (DWORD)count, &written, &at);
}

rc_status rc_os_file_read(rc_file file, uint64_t offset, void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        OVERLAPPED at = place(offset + done);
        DWORD got = 0;
        if (!ReadFile(rc_win_handle(file), (char *)bytes + done,
                      (DWORD)rc_min(count - done, MOST_BYTES_AT_ONCE), &got, &at) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return rc_win_outcome(false);
        if (got == 0) {
            rc_os_file_failure(ENODATA);
            return RC_ERR_PARSE;
        }
        done += got;
    }
    return RC_OK;
}

rc_status rc_os_file_size(rc_file file, uint64_t *size_bytes)
{
    LARGE_INTEGER size;
    if (!GetFileSizeEx(rc_win_handle(file), &size))
        return rc_win_outcome(false);
    *size_bytes = (uint64_t)size.QuadPart;
    return RC_OK;
}

rc_status rc_os_file_truncate(rc_file file, uint64_t size_bytes)
{
    FILE_END_OF_FILE_INFO end = {{.QuadPart = (LONGLONG)size_bytes}};
    return rc_win_outcome(
        SetFileInformationByHandle(rc_win_handle(file), FileEndOfFileInfo, &end, sizeof end));
}

rc_status rc_os_file_sync(rc_file file)
{
    HANDLE handle = rc_win_handle(file);
    return rc_win_outcome(GetFileType(handle) != FILE_TYPE_DISK || FlushFileBuffers(handle) ||
                          rc_win_errno() == ENOSYS);
}

/* Windows starts on written pages within a second, and has no call to hurry it. */
void rc_os_file_start_sync(rc_file file)
{
    (void)file;
}

/* Locks */

BOOL rc_win_lock(rc_file file, DWORD flags)
{
    OVERLAPPED at = place(LOCKED_BYTE);
    return LockFileEx(rc_win_handle(file), flags, 0, 1, 0, &at);
}

rc_status rc_os_file_try_lock(rc_file file, bool exclusive, bool *taken)
{
    *taken =
        rc_win_lock(file, LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0));
    if (*taken || GetLastError() == ERROR_LOCK_VIOLATION)
        return RC_OK;
    return rc_win_outcome(false);
}

void rc_os_file_unlock(rc_file file)
{
    OVERLAPPED at = place(LOCKED_BYTE);
    if (file.handle >= 0)
        UnlockFileEx(rc_win_handle(file), 0, 1, 0, &at);
}

rc_file rc_os_file_of(int descriptor)
{
    return descriptor < 0 ? RC_NO_FILE : (rc_file){(int)_get_osfhandle(descriptor)};
}

bool rc_os_file_claim(rc_file file, bool waits)
{
    return rc_win_lock(file, LOCKFILE_EXCLUSIVE_LOCK | (waits ? 0 : LOCKFILE_FAIL_IMMEDIATELY));
}
