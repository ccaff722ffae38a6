/* Another process's arguments, environment and folder, read from its own memory. */
#include "os/windows/command_line.h"
#include "os/windows/process.h"

#include <stdlib.h>
#include <winternl.h>

/* RTL_USER_PROCESS_PARAMETERS. Its header calls the folder and the environment reserved, but they
 * have never moved. */
typedef struct {
    ULONG sizes[4];
    void *console[2];
    HANDLE streams[3];
    UNICODE_STRING folder;
    HANDLE folder_handle;
    UNICODE_STRING library_path;
    UNICODE_STRING program;
    UNICODE_STRING line;
    wchar_t *environment;
} parameters;

_Static_assert(offsetof(parameters, line) == offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine),
               "the documented part agrees");

typedef enum { LINE, FOLDER, ENVIRONMENT } part;

enum { MOST_ENVIRONMENT_BYTES = 1 << 20 };

static bool read_parameters(HANDLE process, parameters *out)
{
    PROCESS_BASIC_INFORMATION basics;
    void *address;
    return !NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics,
                                      0) &&
           ReadProcessMemory(process,
                             (char *)basics.PebBaseAddress + offsetof(PEB, ProcessParameters),
                             (void *)&address, sizeof address, NULL) &&
           ReadProcessMemory(process, address, out, sizeof *out, NULL);
}

/* The environment ends with an empty string, somewhere before its region does. */
static size_t environment_room(HANDLE process, const void *start)
{
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQueryEx(process, start, &region, sizeof region))
        return 0;
    size_t bytes = region.RegionSize - (size_t)((const char *)start - (char *)region.BaseAddress);
    return rc_min(bytes, MOST_ENVIRONMENT_BYTES);
}

static rc_status read_text(HANDLE process, part wanted, rc_buffer *out)
{
    parameters found;
    if (!read_parameters(process, &found))
        return RC_ERR_DENIED;
    const UNICODE_STRING *string = wanted == LINE ? &found.line : &found.folder;
    const void *start = wanted == ENVIRONMENT ? found.environment : string->Buffer;
    size_t bytes = wanted == ENVIRONMENT ? environment_room(process, start) : string->Length;
    wchar_t *text = calloc(bytes / sizeof *text + 3, sizeof *text);
    if (!text)
        return RC_ERR_NOMEM;
    bool read = ReadProcessMemory(process, start, text, bytes, NULL);
    for (const wchar_t *item = text; read && *item; item += wcslen(item) + 1)
        rc_win_narrow(out, item, wcslen(item) + (wanted == ENVIRONMENT));
    free(text);
    return read ? rc_buffer_status(out) : RC_ERR_DENIED;
}

static rc_status read_part(int64_t pid, part wanted, rc_buffer *out)
{
    rc_buffer_truncate(out, 0);
    rc_file file;
    rc_status status = rc_win_open_process(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, &file);
    if (status == RC_OK)
        status = read_text(rc_win_handle(file), wanted, out);
    rc_os_file_close(&file);
    return status;
}

rc_status rc_os_process_arguments(int64_t pid, rc_buffer *out)
{
    rc_buffer line = {0};
    rc_status status = read_part(pid, LINE, &line);
    rc_buffer_truncate(out, 0);
    rc_win_split(rc_buffer_text(&line), out);
    rc_buffer_free(&line);
    return status == RC_OK ? rc_buffer_status(out) : status;
}

rc_status rc_os_process_environment(int64_t pid, rc_buffer *out)
{
    return read_part(pid, ENVIRONMENT, out);
}

rc_status rc_os_process_folder(int64_t pid, rc_buffer *out)
{
    rc_status status = read_part(pid, FOLDER, out);
    if (out->length > sizeof "C:" && out->data[out->length - 1] == '\\')
        rc_buffer_truncate(out, out->length - 1);
    return status;
}
