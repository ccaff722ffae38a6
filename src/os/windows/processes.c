/* Finding processes, and their state. No process gets another's id while a handle to it is open. */
#include "os/os.h"
#include "os/windows/process.h"

#include <psapi.h>
#include <stdlib.h>
#include <string.h>
#include <winternl.h>

enum { FIRST_ROOM = 1024, PATH_UNITS = 1024 };

rc_win_process_times rc_win_times(HANDLE process)
{
    FILETIME start;
    FILETIME end;
    FILETIME kernel;
    FILETIME user;
    if (!GetProcessTimes(process, &start, &end, &kernel, &user))
        return (rc_win_process_times){0};
    return (rc_win_process_times){rc_win_ticks(start),
                                  (rc_win_ticks(kernel) + rc_win_ticks(user)) * RC_WIN_NS_PER_TICK};
}

static bool has_ended(rc_file process)
{
    return WaitForSingleObject(rc_win_handle(process), 0) == WAIT_OBJECT_0;
}

rc_status rc_win_open_process(int64_t pid, DWORD access, rc_file *out)
{
    *out = RC_NO_FILE;
    if (pid <= 0 || pid > UINT32_MAX || pid % 4) /* Windows would round it down */
        return RC_ERR_GONE;
    access |= PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE;
    *out = rc_win_file(OpenProcess(access, FALSE, (DWORD)pid));
    if (out->handle < 0)
        return GetLastError() == ERROR_ACCESS_DENIED ? RC_ERR_DENIED : RC_ERR_GONE;
    if (!has_ended(*out))
        return RC_OK;
    rc_os_file_close(out);
    return RC_ERR_GONE;
}

/* A process keeps its parent's id for ever, though a younger one may have that id by now. */
static int64_t parent_of(HANDLE process, uint64_t start_ticks)
{
    PROCESS_BASIC_INFORMATION basics;
    if (NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL))
        return 0;
    int64_t pid = (int64_t)basics.InheritedFromUniqueProcessId;
    rc_file parent;
    bool is_there = rc_win_open_process(pid, 0, &parent) == RC_OK &&
                    rc_win_times(rc_win_handle(parent)).start_ticks <= start_ticks;
    rc_os_file_close(&parent);
    return is_there ? pid : 0;
}

static void read_name(HANDLE process, char name[RC_PROCESS_NAME_BYTES])
{
    wchar_t path[PATH_UNITS];
    DWORD length = PATH_UNITS;
    rc_buffer text = {0};
    if (QueryFullProcessImageNameW(process, 0, path, &length))
        rc_win_narrow(&text, path, length);
    const char *base = rc_buffer_text(&text) + rc_os_folder_length(rc_buffer_text(&text));
    size_t bytes = strlen(base);
    if (bytes > 4 && _stricmp(base + bytes - 4, ".exe") == 0)
        bytes -= 4;
    memcpy(name, base, rc_min(bytes, RC_PROCESS_NAME_BYTES - 1));
    rc_buffer_free(&text);
}

static rc_status read_figures(HANDLE process, rc_process_state *state)
{
    rc_win_counters counters;
    if (!rc_win_read_counters(process, &counters))
        return RC_ERR_DENIED;
    state->cpu_ns = rc_win_times(process).cpu_ns;
    state->virtual_bytes = counters.virtual_bytes;
    state->rough_resident_bytes = counters.resident_bytes;
    /* Wine counts no faults, which must not pass for a process that has done nothing. */
    state->faults = counters.faults ? counters.faults
                                    : state->cpu_ns / 1000000 + counters.peak_bytes / RC_KIB / 4;
    return RC_OK;
}

rc_status rc_os_process_look(int64_t pid, rc_process_state *out)
{
    rc_file file;
    rc_status status = rc_win_open_process(pid, 0, &file);
    if (status != RC_OK)
        return status;
    HANDLE process = rc_win_handle(file);
    *out = (rc_process_state){.pid = pid, .start_ticks = rc_win_times(process).start_ticks};
    out->parent = parent_of(process, out->start_ticks);
    read_name(process, out->name);
    status = read_figures(process, out);
    rc_os_file_close(&file);
    return status;
}

rc_process rc_os_process_follow(const rc_process_state *state)
{
    return (rc_process){*state, -1, -1};
}

void rc_os_process_let_go(rc_process *process)
{
    rc_os_file_close(&(rc_file){process->state_file});
    process->state_file = -1;
}

rc_status rc_win_reopen_process(const rc_process *process, DWORD access, rc_file *out)
{
    rc_status status = rc_win_open_process(process->state.pid, access, out);
    if (status != RC_OK ||
        rc_win_times(rc_win_handle(*out)).start_ticks == process->state.start_ticks)
        return status;
    rc_os_file_close(out);
    return RC_ERR_GONE;
}

bool rc_os_process_is_there(const rc_process *process)
{
    rc_file file;
    rc_status status = rc_win_reopen_process(process, 0, &file);
    rc_os_file_close(&file);
    return status == RC_OK;
}

static rc_status kept_handle(rc_process *process, HANDLE *out)
{
    rc_file file = {process->state_file};
    rc_status status = RC_OK;
    if (file.handle < 0)
        status = rc_win_reopen_process(process, 0, &file);
    else if (has_ended(file))
        status = RC_ERR_GONE;
    process->state_file = file.handle;
    *out = rc_win_handle(file);
    return status;
}

rc_status rc_os_process_refresh(rc_process *process)
{
    HANDLE handle;
    rc_status status = kept_handle(process, &handle);
    return status == RC_OK ? read_figures(handle, &process->state) : status;
}

rc_status rc_os_process_memory(rc_process *process, rc_process_memory *out)
{
    HANDLE handle;
    rc_win_counters counters;
    rc_status status = kept_handle(process, &handle);
    if (status != RC_OK)
        return status;
    if (!rc_win_read_counters(handle, &counters) || !counters.resident_bytes)
        return RC_ERR_GONE;
    *out = (rc_process_memory){
        .bytes = {[RC_PAGES_ANONYMOUS] = counters.private_bytes,
                  [RC_PAGES_FILE] = counters.resident_bytes - counters.private_bytes},
        .peak_bytes = rc_known(counters.peak_bytes),
        .virtual_peak_bytes = counters.virtual_peak_bytes,
    };
    return RC_OK;
}

bool rc_os_process_borrows(rc_process *child, rc_process *parent)
{
    (void)child, (void)parent;
    return false;
}

/* A console's Ctrl-C can't be sent to one process alone, so there is no asking. */
rc_status rc_os_process_end(const rc_process *process, bool force)
{
    if (!force)
        return RC_ERR_UNSUPPORTED;
    rc_file file;
    rc_status status = rc_win_reopen_process(process, PROCESS_TERMINATE, &file);
    if (status == RC_OK)
        TerminateProcess(rc_win_handle(file), RC_WIN_KILLED); /* it fails for one that is ending */
    rc_os_file_close(&file);
    return status;
}

rc_status rc_os_processes_list(rc_array *pids)
{
    rc_array found = {0};
    DWORD bytes = 0;
    rc_status status = RC_OK;
    for (size_t room = FIRST_ROOM; status == RC_OK; room *= 4) {
        if (!rc_array_reserve(&found, room, sizeof(DWORD)))
            status = RC_ERR_NOMEM;
        else if (!EnumProcesses(found.items, (DWORD)(room * sizeof(DWORD)), &bytes))
            status = RC_ERR_IO;
        else if (bytes < room * sizeof(DWORD))
            break;
    }
    for (size_t i = 0; status == RC_OK && i < bytes / sizeof(DWORD); i++) {
        int64_t *pid = rc_array_push(pids, sizeof *pid);
        if (pid)
            *pid = ((const DWORD *)found.items)[i];
        else
            status = RC_ERR_NOMEM;
    }
    rc_array_free(&found);
    return status;
}

/* Ids are given out in no order. */
rc_reading rc_os_newest_pid(void)
{
    return RC_UNKNOWN;
}

bool rc_os_pids_are_global(void)
{
    return true;
}

typedef union {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user;

static bool read_user(HANDLE process, user *out)
{
    HANDLE token;
    DWORD bytes;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool read = GetTokenInformation(token, TokenUser, out, sizeof *out, &bytes);
    CloseHandle(token);
    return read;
}

bool rc_os_process_is_users(int64_t pid)
{
    rc_file file;
    user its;
    user ours;
    bool same = rc_win_open_process(pid, 0, &file) == RC_OK &&
                read_user(rc_win_handle(file), &its) && read_user(GetCurrentProcess(), &ours) &&
                EqualSid(its.token.User.Sid, ours.token.User.Sid);
    rc_os_file_close(&file);
    return same;
}
