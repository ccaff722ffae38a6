/* The library's errors are errnos, and Windows has codes of its own. */
#include "os/windows/win32.h"

#include <errno.h>

/* Codes that older headers lack. */
enum { NEEDS_ELEVATION = 740, OVER_QUOTA = 1295 };

int rc_win_errno(void)
{
    static const struct {
        int error;
        DWORD codes[7];
    } table[] = {
        {ENOENT,
         {ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_INVALID_DRIVE, ERROR_BAD_NETPATH,
          ERROR_BAD_NET_NAME, ERROR_BAD_PATHNAME}},
        {EACCES,
         {ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION,
          ERROR_NETWORK_ACCESS_DENIED, NEEDS_ELEVATION, ERROR_USER_MAPPED_FILE}},
        {ENOMEM, {ERROR_NOT_ENOUGH_MEMORY, ERROR_OUTOFMEMORY, ERROR_COMMITMENT_LIMIT}},
        {ENOSPC, {ERROR_DISK_FULL, ERROR_HANDLE_DISK_FULL, OVER_QUOTA}},
        {EEXIST, {ERROR_FILE_EXISTS, ERROR_ALREADY_EXISTS}},
        {EPIPE, {ERROR_BROKEN_PIPE, ERROR_NO_DATA, ERROR_PIPE_NOT_CONNECTED}},
        {ENOEXEC, {ERROR_BAD_EXE_FORMAT, ERROR_BAD_FORMAT, ERROR_EXE_MACHINE_TYPE_MISMATCH}},
        {EINVAL, {ERROR_INVALID_NAME, ERROR_INVALID_PARAMETER}},
        {ENOSYS, {ERROR_NOT_SUPPORTED, ERROR_INVALID_FUNCTION, ERROR_CALL_NOT_IMPLEMENTED}},
        {EBADF, {ERROR_INVALID_HANDLE}},
        {EFBIG, {ERROR_FILE_TOO_LARGE}},
        {EILSEQ, {ERROR_NO_UNICODE_TRANSLATION}},
        {EMFILE, {ERROR_TOO_MANY_OPEN_FILES}},
        {ENAMETOOLONG, {ERROR_FILENAME_EXCED_RANGE}},
        {ENOTDIR, {ERROR_DIRECTORY}},
        {ENOTEMPTY, {ERROR_DIR_NOT_EMPTY}},
        {EROFS, {ERROR_WRITE_PROTECT}},
        {EXDEV, {ERROR_NOT_SAME_DEVICE}},
    };
    DWORD code = GetLastError();
    for (size_t row = 0; row < RC_COUNT(table); row++)
        for (const DWORD *known = table[row].codes; *known; known++)
            if (*known == code)
                return table[row].error;
    return EIO;
}
