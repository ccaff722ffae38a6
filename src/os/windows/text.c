/* The library's text is UTF-8 and its errors are errnos. Windows has UTF-16 and its own codes. */
#include "os/windows/win32.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* A folder's path must leave room for a file's short name. */
enum { PLAIN_PATH_UNITS = MAX_PATH - 13 };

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

static wchar_t *make_room(size_t units)
{
    wchar_t *room = calloc(units + 1, sizeof *room);
    if (!room)
        SetLastError(ERROR_OUTOFMEMORY);
    return room;
}

/* Frees `text`, and returns NULL. */
static wchar_t *give_up(wchar_t *text, DWORD code)
{
    free(text);
    SetLastError(code);
    return NULL;
}

wchar_t *rc_win_widen(const char *text, size_t bytes)
{
    wchar_t *wide = bytes < INT_MAX ? make_room(bytes) : give_up(NULL, ERROR_OUTOFMEMORY);
    if (wide && bytes &&
        !MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, (int)bytes, wide, (int)bytes))
        return give_up(wide, GetLastError());
    return wide;
}

void rc_win_narrow(rc_buffer *out, const wchar_t *text, size_t count)
{
    size_t most_bytes = 3 * count;
    out->failed |= most_bytes >= INT_MAX;
    if (!rc_buffer_reserve(out, most_bytes))
        return;
    if (count)
        out->length += (size_t)WideCharToMultiByte(CP_UTF8, 0, text, (int)count,
                                                   out->data + out->length, (int)most_bytes, 0, 0);
    out->data[out->length] = '\0';
}

static wchar_t *in_full(const wchar_t *path)
{
    DWORD units = *path ? GetFullPathNameW(path, 0, NULL, NULL) : 0;
    wchar_t *full = units ? make_room(units) : NULL;
    DWORD length = full ? GetFullPathNameW(path, units, full, NULL) : 0;
    return length && length < units ? full : give_up(full, ERROR_PATH_NOT_FOUND);
}

static wchar_t *unlimited(const wchar_t *full)
{
    bool is_shared = full[0] == L'\\'; /* \\server\share */
    const wchar_t *prefix = is_shared ? L"\\\\?\\UNC" : L"\\\\?\\";
    wchar_t *path = make_room(wcslen(prefix) + wcslen(full));
    if (path)
        wcscat(wcscpy(path, prefix), full + is_shared);
    return path;
}

wchar_t *rc_win_path(const char *path)
{
    wchar_t *given = rc_win_widen(path, strlen(path));
    if (!given)
        return NULL;
    wchar_t *full = in_full(given);
    free(given);
    if (!full)
        return give_up(NULL, ERROR_PATH_NOT_FOUND);
    bool is_raw = wcsncmp(full, L"\\\\?\\", 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0;
    /* 12:30.csv would be a hidden stream in a file called 12. */
    if (wcsrchr(full, L':') && wcsrchr(full, L':') != full + (is_raw ? 5 : 1))
        return give_up(full, ERROR_INVALID_NAME);
    if (is_raw || wcslen(full) <= PLAIN_PATH_UNITS)
        return full;
    wchar_t *longer = unlimited(full);
    free(full);
    return longer;
}
