/* The library's text and paths are UTF-8, and those of Windows are UTF-16. */
#include "os/windows/win32.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* A folder's path must leave room for a file's short name. */
enum { PLAIN_PATH_UNITS = MAX_PATH - 13 };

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
