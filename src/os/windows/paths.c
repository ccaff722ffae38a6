/* Paths and folders. */
#include "os/os.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A virus scanner or an indexer opens a new file for a moment, and it can't be renamed then. */
enum { RENAME_TRIES = 20, RENAME_PAUSE_MS = 25, HOLD_PATIENCE_MS = 5000 };

/* FileRenameInfoEx and its flags, which older headers lack. */
enum { RENAME_WITH_FLAGS = 22, REPLACE_EVEN_IF_OPEN = 3 };

rc_status rc_os_path_info(const char *path, rc_path_info *out)
{
    rc_file file;
    rc_status status = rc_win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, &file);
    if (status != RC_OK)
        return status;
    BY_HANDLE_FILE_INFORMATION info = {0};
    bool on_disk = GetFileType(rc_win_handle(file)) == FILE_TYPE_DISK;
    status = rc_win_outcome(!on_disk || GetFileInformationByHandle(rc_win_handle(file), &info));
    bool is_folder = info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    *out = (rc_path_info){rc_win_join(info.nFileSizeHigh, info.nFileSizeLow), on_disk && !is_folder,
                          is_folder};
    rc_os_file_close(&file);
    return status;
}

/* Windows reads ahead only for a file that is being read. */
void rc_os_path_prefetch(const char *path)
{
    (void)path;
}

static bool has_attribute(const wchar_t *path, DWORD attribute)
{
    DWORD all = GetFileAttributesW(path);
    return all != INVALID_FILE_ATTRIBUTES && all & attribute;
}

rc_status rc_os_path_remove(const char *path)
{
    wchar_t *wide = rc_win_path(path);
    rc_status status = rc_win_outcome(wide && (has_attribute(wide, FILE_ATTRIBUTE_DIRECTORY)
                                                   ? RemoveDirectoryW(wide)
                                                   : DeleteFileW(wide)));
    free(wide);
    return status;
}

/* Renaming */

HANDLE rc_win_hold_names(void)
{
    HANDLE hold = CreateMutexW(NULL, FALSE, L"Local\\reclaim-names");
    if (hold)
        WaitForSingleObject(hold, HOLD_PATIENCE_MS);
    return hold;
}

void rc_win_release_names(HANDLE hold)
{
    if (hold) {
        ReleaseMutex(hold);
        CloseHandle(hold);
    }
}

/* NTFS has had this since Windows 10. */
static bool rename_over_open_file(const char *from, const wchar_t *to)
{
    size_t name_bytes = wcslen(to) * sizeof *to;
    size_t bytes = sizeof(FILE_RENAME_INFO) + name_bytes;
    FILE_RENAME_INFO *request = calloc(1, bytes);
    rc_file file = RC_NO_FILE;
    bool renamed = request && rc_win_open(from, DELETE, OPEN_EXISTING, &file) == RC_OK;
    if (renamed) {
        request->ReplaceIfExists = REPLACE_EVEN_IF_OPEN; /* the flags' lowest byte */
        request->FileNameLength = (DWORD)name_bytes;
        memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), to, name_bytes + sizeof *to);
        renamed = SetFileInformationByHandle(
            /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): newer than the header
             */
            rc_win_handle(file), (FILE_INFO_BY_HANDLE_CLASS)RENAME_WITH_FLAGS, request,
            (DWORD)bytes);
    }
    rc_os_file_close(&file);
    free(request);
    return renamed;
}

/* Elsewhere an open file can only be moved aside. A crash here leaves it beside its old place. */
static bool rename_by_exchange(const wchar_t *from, const wchar_t *to, const char *to_text)
{
    rc_buffer text = {0};
    rc_buffer_printf(&text, "%s.%" PRIx64 ".replaced", to_text, rc_os_now_ns());
    wchar_t *aside = text.failed ? NULL : rc_win_path(text.data);
    HANDLE hold = rc_win_hold_names();
    bool moved_aside = aside && MoveFileExW(to, aside, 0);
    bool renamed = moved_aside && MoveFileExW(from, to, MOVEFILE_WRITE_THROUGH);
    if (renamed)
        DeleteFileW(aside);
    else if (moved_aside)
        MoveFileExW(aside, to, 0);
    rc_win_release_names(hold);
    free(aside);
    rc_buffer_free(&text);
    return renamed;
}

static int try_to_rename(const char *from_text, const char *to_text, const wchar_t *from,
                         const wchar_t *to)
{
    for (int tries = 1;; tries++) {
        if (MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
            return 0;
        int error = rc_win_errno();
        if (error != EACCES || tries == RENAME_TRIES ||
            has_attribute(to, FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY))
            return error;
        if (rename_over_open_file(from_text, to) || rename_by_exchange(from, to, to_text))
            return 0;
        Sleep(RENAME_PAUSE_MS);
    }
}

rc_status rc_os_path_rename(const char *from, const char *to)
{
    wchar_t *source = rc_win_path(from);
    wchar_t *target = source ? rc_win_path(to) : NULL;
    int error = target ? try_to_rename(from, to, source, target) : rc_win_errno();
    free(source);
    free(target);
    return error ? rc_os_file_failure(error) : RC_OK;
}

/* Replacing */

void rc_os_path_resolve(const char *path, rc_buffer *out)
{
    rc_file file = RC_NO_FILE;
    wchar_t *real = calloc(RC_WIN_MOST_UNITS, sizeof *real);
    DWORD length = real && rc_win_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, &file) == RC_OK
                       ? GetFinalPathNameByHandleW(rc_win_handle(file), real, RC_WIN_MOST_UNITS, 0)
                       : 0;
    if (length && length < RC_WIN_MOST_UNITS)
        rc_win_narrow(out, real, length);
    else
        rc_buffer_add(out, path);
    rc_os_file_close(&file);
    free(real);
}

void rc_os_inherit_permissions(const rc_replacement *replacement)
{
    wchar_t *old = rc_win_path(replacement->path.data);
    wchar_t *draft = rc_win_path(replacement->draft.data);
    DWORD bytes = 0;
    if (old && draft)
        GetFileSecurityW(old, DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
    void *list = bytes ? malloc(bytes) : NULL;
    if (list && GetFileSecurityW(old, DACL_SECURITY_INFORMATION, list, bytes, &bytes))
        SetFileSecurityW(draft, DACL_SECURITY_INFORMATION, list);
    free(list);
    free(draft);
    free(old);
}

/* Folders */

static rc_status make_one(const char *path)
{
    wchar_t *wide = rc_win_path(path);
    int error = wide && CreateDirectoryW(wide, NULL) ? 0 : rc_win_errno();
    if (error && wide && has_attribute(wide, FILE_ATTRIBUTE_DIRECTORY))
        error = 0;
    free(wide);
    return error ? rc_os_file_failure(error == EEXIST ? ENOTDIR : error) : RC_OK;
}

/* Only the last failure counts: \\server is a part of a path, and no folder. */
rc_status rc_os_folder_make(const char *path)
{
    rc_status status = make_one(path);
    if (status != RC_ERR_GONE)
        return status;
    rc_buffer part = {0};
    for (size_t end = 1; end < strlen(path); end++) {
        rc_buffer_append(&part, path + end - 1, 1);
        if (strchr("/\\", path[end]) && !part.failed)
            make_one(part.data);
    }
    rc_buffer_free(&part);
    return make_one(path);
}

/* Not every file system can, and renames are written through in any case. */
rc_status rc_os_folder_sync(const char *path)
{
    rc_file folder;
    rc_status status = rc_win_open(path, GENERIC_WRITE, OPEN_EXISTING, &folder);
    if (status == RC_OK)
        FlushFileBuffers(rc_win_handle(folder));
    rc_os_file_close(&folder);
    return status == RC_ERR_GONE ? status : RC_OK;
}

static rc_status visit_all(HANDLE search, WIN32_FIND_DATAW *entry, rc_folder_visitor visit,
                           void *context)
{
    rc_buffer name = {0};
    rc_status status = RC_OK;
    do {
        rc_buffer_truncate(&name, 0);
        rc_win_narrow(&name, entry->cFileName, wcslen(entry->cFileName));
        if (name.failed)
            status = rc_os_file_failure(ENOMEM);
        else if (strcmp(name.data, ".") != 0 && strcmp(name.data, "..") != 0)
            status = visit(name.data, context);
    } while (status == RC_OK && FindNextFileW(search, entry));
    if (status == RC_OK)
        status = rc_win_outcome(GetLastError() == ERROR_NO_MORE_FILES);
    rc_buffer_free(&name);
    return status;
}

rc_status rc_os_folder_list(const char *path, rc_folder_visitor visit, void *context)
{
    rc_path_info info;
    rc_status status = rc_os_path_info(path, &info);
    if (status != RC_OK || !info.is_folder)
        return status != RC_OK ? status : rc_os_file_failure(ENOTDIR);
    rc_buffer text = {0};
    rc_buffer_printf(&text, "%s\\*", path);
    wchar_t *pattern = text.failed ? NULL : rc_win_path(text.data);
    WIN32_FIND_DATAW entry;
    HANDLE found = pattern ? FindFirstFileW(pattern, &entry) : rc_win_handle(RC_NO_FILE);
    if (found != rc_win_handle(RC_NO_FILE)) {
        status = visit_all(found, &entry, visit, context);
        FindClose(found);
    } else { /* the top of an empty drive lacks even "." */
        status = rc_win_outcome(pattern && GetLastError() == ERROR_FILE_NOT_FOUND);
    }
    free(pattern);
    rc_buffer_free(&text);
    return status;
}
