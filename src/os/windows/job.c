/* The command runs in a job object, which all that it starts joins too. It shares our console, and
 * so gets each Ctrl-C by itself. If we are killed, the job ends with us. */
#include "os/job.h"

#include "os/group.h"
#include "os/os.h"
#include "os/windows/command_line.h"
#include "os/windows/process.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_ROOM = 64 };

static HANDLE tree;
static HANDLE breaks;
static PROCESS_INFORMATION command;
static int start_error;
static rc_array followed; /* of the HANDLE of each member that was seen, until it has ended */
static uint64_t ended_cpu_ns;

void rc_os_shelter(void)
{
}

/* A program sees only its innermost job, so this one repeats the limits of the one around it. */
static void set_limits(HANDLE job, bool ends_with_us)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION outer = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &outer, sizeof outer, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags =
            (outer.BasicLimitInformation.LimitFlags &
             (JOB_OBJECT_LIMIT_PROCESS_MEMORY | JOB_OBJECT_LIMIT_JOB_MEMORY)) |
            JOB_OBJECT_LIMIT_BREAKAWAY_OK | (ends_with_us ? JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE : 0),
        .ProcessMemoryLimit = outer.ProcessMemoryLimit,
        .JobMemoryLimit = outer.JobMemoryLimit,
    };
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

/* NULL on failure. */
static HANDLE enclose(HANDLE process)
{
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (!job)
        return NULL;
    set_limits(job, true);
    if (AssignProcessToJobObject(job, process))
        return job;
    DWORD cause = GetLastError();
    CloseHandle(job);
    SetLastError(cause);
    return NULL;
}

static int run_to_end(const PROCESS_INFORMATION *program)
{
    HANDLE job = enclose(program->hProcess);
    ResumeThread(program->hThread);
    WaitForSingleObject(program->hProcess, INFINITE);
    DWORD status = RC_JOB_NOT_RUNNABLE;
    GetExitCodeProcess(program->hProcess, &status);
    CloseHandle(program->hThread);
    CloseHandle(program->hProcess);
    if (job) {
        set_limits(job, false);
        CloseHandle(job);
    }
    return (int)status;
}

/* A process can't become another, so it waits for it and passes on its status. */
int rc_os_become(char *const *arguments)
{
    PROCESS_INFORMATION program;
    int error = rc_win_make_process(arguments, NULL, &program);
    if (error)
        return error;
    rc_win_take_breaks();
    _Exit(run_to_end(&program));
}

int rc_os_ask(char *const *arguments)
{
    rc_file nothing;
    PROCESS_INFORMATION program;
    bool made =
        rc_win_open("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, &nothing) == RC_OK &&
        SetHandleInformation(rc_win_handle(nothing), HANDLE_FLAG_INHERIT, TRUE) &&
        rc_win_make_process(arguments, rc_win_handle(nothing), &program) == 0;
    rc_os_file_close(&nothing);
    return made ? run_to_end(&program) : -1;
}

/* Groups. The only handle to the job closes when its leader ends, which ends the rest. */

void rc_os_group_lead(void)
{
    enclose(GetCurrentProcess());
    SetConsoleCtrlHandler(NULL, TRUE);
}

void rc_os_group_end(int64_t leader)
{
    rc_file process;
    if (rc_win_open_process(leader, PROCESS_TERMINATE, &process) == RC_OK)
        TerminateProcess(rc_win_handle(process), RC_WIN_KILLED);
    rc_os_file_close(&process);
}

/* Starting */

/* A command that can't be run fails at rc_os_job_start. Until then a process of our own, which
 * never runs, stands for it. */
static int make_stand_in(void)
{
    rc_buffer own = {0};
    int error = rc_os_own_path(&own) == RC_OK
                    ? rc_win_make_process((char *[]){own.data, NULL}, NULL, &command)
                    : ENOMEM;
    rc_buffer_free(&own);
    return error;
}

int rc_os_job_prepare(rc_job *job, char *const *arguments)
{
    breaks = rc_win_take_breaks();
    start_error = rc_win_make_process(arguments, NULL, &command);
    int error = start_error ? make_stand_in() : 0;
    if (error)
        return error;
    *job = (rc_job){.pid = command.dwProcessId};
    if ((tree = enclose(command.hProcess)))
        return 0;
    error = rc_win_errno();
    rc_os_job_cancel(job);
    return error;
}

/* A reader sees the end of a pipe only when every writer has closed it. */
static void close_stream(DWORD which)
{
    HANDLE stream = GetStdHandle(which);
    if (stream != GetStdHandle(STD_ERROR_HANDLE) && GetFileType(stream) == FILE_TYPE_PIPE) {
        CloseHandle(stream);
        SetStdHandle(which, NULL);
    }
}

int rc_os_job_start(rc_job *job)
{
    if (start_error) {
        rc_os_job_cancel(job);
        job->ended = true;
        job->status = start_error == ENOENT ? RC_JOB_NOT_FOUND : RC_JOB_NOT_RUNNABLE;
        return start_error;
    }
    ResumeThread(command.hThread);
    close_stream(STD_INPUT_HANDLE);
    close_stream(STD_OUTPUT_HANDLE);
    return 0;
}

void rc_os_job_cancel(rc_job *job)
{
    (void)job;
    TerminateProcess(command.hProcess, RC_WIN_KILLED);
    WaitForSingleObject(command.hProcess, INFINITE);
}

/* Members */

static JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts(void)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION out = {0};
    QueryInformationJobObject(tree, JobObjectBasicAccountingInformation, &out, sizeof out, NULL);
    return out;
}

/* A handle keeps a process's last figures. */
static void follow(DWORD pid)
{
    if (pid == command.dwProcessId)
        return;
    for (size_t i = 0; i < followed.count; i++)
        if (GetProcessId(((HANDLE *)followed.items)[i]) == pid)
            return;
    rc_file process;
    HANDLE *slot = rc_win_open_process(pid, 0, &process) == RC_OK
                       ? (HANDLE *)rc_array_push(&followed, sizeof *slot)
                       : NULL;
    if (slot)
        *slot = rc_win_handle(process);
    else
        rc_os_file_close(&process);
}

rc_status rc_os_job_list(rc_array *pids)
{
    size_t room = accounts().ActiveProcesses + FIRST_ROOM;
    size_t bytes = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + room * sizeof(ULONG_PTR);
    JOBOBJECT_BASIC_PROCESS_ID_LIST *list = calloc(1, bytes);
    if (!list || !rc_array_reserve(pids, room + 1, sizeof(int64_t))) {
        free(list);
        return RC_ERR_NOMEM;
    }
    bool listed =
        QueryInformationJobObject(tree, JobObjectBasicProcessIdList, list, (DWORD)bytes, NULL) ||
        GetLastError() == ERROR_MORE_DATA;
    const ULONG_PTR *members = list->ProcessIdList;
    for (size_t i = 0; listed && i < list->NumberOfProcessIdsInList; i++) {
        ((int64_t *)pids->items)[pids->count++] = (int64_t)members[i];
        follow((DWORD)members[i]);
    }
    free(list);
    return listed ? RC_OK : RC_ERR_IO;
}

bool rc_os_job_owns(int64_t pid)
{
    rc_file process;
    BOOL is_member = FALSE;
    if (rc_win_open_process(pid, 0, &process) == RC_OK)
        IsProcessInJob(rc_win_handle(process), tree, &is_member);
    rc_os_file_close(&process);
    return is_member;
}

/* False if it is still running. */
static bool reap(rc_job *job, HANDLE process)
{
    if (WaitForSingleObject(process, 0) != WAIT_OBJECT_0)
        return false;
    rc_win_counters last;
    if (rc_win_read_counters(process, &last))
        job->peak_bytes = rc_max(job->peak_bytes, last.peak_bytes);
    ended_cpu_ns += rc_win_times(process).cpu_ns;
    job->reaped++;
    return true;
}

static void attend_to_members(rc_job *job)
{
    DWORD status;
    if (!job->ended && reap(job, command.hProcess)) {
        job->ended = true;
        job->status =
            GetExitCodeProcess(command.hProcess, &status) ? (int)status : RC_JOB_NOT_RUNNABLE;
    }
    HANDLE *members = (HANDLE *)followed.items;
    for (size_t i = followed.count; i-- > 0;) {
        if (reap(job, members[i])) {
            CloseHandle(members[i]);
            members[i] = members[--followed.count];
        }
    }
    /* The job's own times have the living in them, but also those that were never seen. */
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION all = accounts();
    uint64_t ticks = (uint64_t)(all.TotalUserTime.QuadPart + all.TotalKernelTime.QuadPart);
    job->cpu_ns = rc_max(ended_cpu_ns, all.ActiveProcesses ? 0 : ticks * RC_WIN_NS_PER_TICK);
    job->peak_is_partial = all.TotalProcesses != 1;
}

void rc_os_job_wait(rc_job *job, uint64_t until_ns)
{
    HANDLE awaited = job->ended ? breaks : command.hProcess;
    bool woken = rc_win_wait(&awaited, 1, rc_excess(until_ns, rc_os_now_ns())) == 0;
    if (job->ended)
        job->interrupted |= woken;
    else
        ResetEvent(breaks); /* it was for the command */
    attend_to_members(job);
}

bool rc_os_job_has_survivors(void)
{
    return accounts().ActiveProcesses > 0;
}

void rc_os_job_finish(const rc_job *job)
{
    (void)job;
    set_limits(tree, false);
}

/* An exception that nobody handles becomes the exit status. */
const char *rc_os_job_cause(const rc_job *job)
{
    static const struct {
        DWORD status;
        const char *name;
    } causes[] = {
        {0xC0000005, "access violation"},    {0xC0000017, "out of memory"},
        {0xC000001D, "illegal instruction"}, {0xC0000094, "division by zero"},
        {0xC00000FD, "stack overflow"},      {0xC000012D, "no room in the page file"},
        {0xC0000135, "a DLL is missing"},    {0xC000013A, "Ctrl-C"},
        {0xC0000374, "the heap is damaged"}, {0xC0000409, "aborted"},
    };
    for (size_t i = 0; i < RC_COUNT(causes); i++)
        if (causes[i].status == (DWORD)job->status)
            return causes[i].name;
    return NULL;
}
