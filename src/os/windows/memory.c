/* The memory of this process, of others, and of the machine. */
#include "os/guard.h"
#include "os/os.h"
#include "os/use.h"
#include "os/windows/process.h"

#include <malloc.h>
#include <psapi.h>
#include <stdlib.h>
#include <winternl.h>

/* VM_COUNTERS_EX2, which is in the driver kit's headers alone. The documented call gives neither
 * the address space nor, before 2023, the private part of the working set. */
typedef struct {
    VM_COUNTERS first;
    SIZE_T committed_bytes;
    SIZE_T private_bytes;
    ULONGLONG shared_committed_bytes;
} vm_counters;

/* Classes of information that older headers lack. */
enum { JOB_MEMORY_USE = 28, HEAP_OPTIMISE = 3 };

enum { MOST_SHARERS = 7 }; /* the count has three bits */

bool rc_win_read_counters(HANDLE process, rc_win_counters *out)
{
    vm_counters counters = {0};
    if (NtQueryInformationProcess(process, ProcessVmCounters, &counters, sizeof counters, NULL) &&
        NtQueryInformationProcess(process, ProcessVmCounters, &counters.first,
                                  sizeof counters.first, NULL))
        return false;
    const VM_COUNTERS *first = &counters.first;
    /* Wine has only the first part, where the page file's figure is private pages in use. */
    uint64_t private_bytes = counters.private_bytes ? counters.private_bytes : first->PagefileUsage;
    *out = (rc_win_counters){
        .resident_bytes = first->WorkingSetSize,
        .private_bytes = rc_min(private_bytes, first->WorkingSetSize),
        .peak_bytes = first->PeakWorkingSetSize,
        .committed_bytes = first->PagefileUsage,
        .virtual_bytes = first->VirtualSize,
        .virtual_peak_bytes = first->PeakVirtualSize,
        .faults = first->PageFaultCount,
    };
    return true;
}

/* This process */

rc_status rc_os_read_memory(rc_os_memory *out)
{
    rc_win_counters own;
    *out = (rc_os_memory){0};
    if (!rc_win_read_counters(GetCurrentProcess(), &own))
        return RC_ERR_IO;
    *out = (rc_os_memory){
        .resident_bytes = rc_known(own.resident_bytes),
        .mapped_bytes = rc_known(own.resident_bytes - own.private_bytes),
        .peak_bytes = rc_known(own.peak_bytes),
        .tolerance_bytes = RC_MIB, /* Windows doesn't say, and Wine's are Linux's counters */
    };
    return RC_OK;
}

rc_status rc_os_restart_peak(rc_os_memory *out, uint64_t *ceiling_bytes)
{
    (void)out, (void)ceiling_bytes;
    return RC_ERR_UNSUPPORTED;
}

rc_reading rc_os_resident_bytes(void)
{
    rc_os_memory memory;
    rc_os_read_memory(&memory);
    return memory.resident_bytes;
}

static HANDLE malloc_heap(void)
{
    return (HANDLE)_get_heap_handle(); /* NOLINT(performance-no-int-to-ptr): as it is declared */
}

/* Not EmptyWorkingSet: it would only move live pages to the page file. */
void rc_os_trim_heap(void)
{
    ULONG request[2] = {1, 0}; /* its version, and no flags */
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): newer than the header */
    HeapSetInformation(NULL, (HEAP_INFORMATION_CLASS)HEAP_OPTIMISE, request, sizeof request);
    HeapCompact(malloc_heap(), 0);
}

static rc_reading heap_bytes(void)
{
    HANDLE heap = malloc_heap();
    if (!HeapLock(heap))
        return RC_UNKNOWN;
    uint64_t bytes = 0;
    for (PROCESS_HEAP_ENTRY entry = {0}; HeapWalk(heap, &entry);)
        bytes += entry.wFlags & PROCESS_HEAP_ENTRY_BUSY ? entry.cbData : 0;
    bool is_whole = GetLastError() == ERROR_NO_MORE_ITEMS;
    HeapUnlock(heap);
    return is_whole ? rc_known(bytes) : RC_UNKNOWN;
}

void rc_os_read_use(rc_os_use *out)
{
    *out = (rc_os_use){.heap_bytes = heap_bytes()};
    rc_win_counters own;
    if (rc_win_read_counters(GetCurrentProcess(), &own))
        out->anonymous_bytes = rc_known(own.private_bytes);
    out->mapped_bytes = rc_known(rc_win_address_space_bytes());
}

uint64_t rc_os_block_bytes(void *block)
{
    return block ? _msize(block) : 0;
}

bool rc_os_calloc_takes_memory(void)
{
    return false;
}

/* Pages that an allocator has reset can't be told from others. */
uint64_t rc_os_lazily_freed_bytes(void)
{
    return 0;
}

/* Any process */

rc_reading rc_os_held_bytes(int64_t pid)
{
    rc_file other = RC_NO_FILE;
    rc_win_counters counters;
    bool is_own = pid == rc_os_pid();
    bool read =
        (is_own || rc_win_open_process(pid, 0, &other) == RC_OK) &&
        rc_win_read_counters(is_own ? GetCurrentProcess() : rc_win_handle(other), &counters);
    rc_os_file_close(&other);
    return read ? rc_known(counters.private_bytes) : RC_UNKNOWN;
}

/* The list begins with its length, which is all that a call with too little room fills in. */
static ULONG_PTR *list_working_set(HANDLE process)
{
    size_t room = 1;
    for (int tries = 0; tries < 4; tries++) {
        ULONG_PTR *list = calloc(room + 1, sizeof *list);
        if (!list || QueryWorkingSet(process, list, (DWORD)((room + 1) * sizeof *list)))
            return list;
        bool was_short = GetLastError() == ERROR_BAD_LENGTH;
        room = list[0] + list[0] / 8;
        free(list);
        if (!was_short || room >= UINT32_MAX / sizeof *list)
            break;
    }
    return NULL;
}

rc_status rc_os_process_walk(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS])
{
    rc_file file;
    rc_status status =
        rc_win_reopen_process(process, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, &file);
    ULONG_PTR *list = status == RC_OK ? list_working_set(rc_win_handle(file)) : NULL;
    rc_os_file_close(&file);
    if (!list)
        return status == RC_OK ? RC_ERR_UNSUPPORTED : status;
    uint64_t page_bytes = rc_os_page_bytes();
    uint64_t bytes = 0;
    for (size_t i = 1; i <= list[0]; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it fitted, or the call would fail */
        PSAPI_WORKING_SET_BLOCK page = {.Flags = list[i]};
        uint64_t sharers = page.Shared ? rc_max(page.ShareCount, 1) : 1;
        bytes += sharers == MOST_SHARERS ? page_bytes : page_bytes - page_bytes / sharers;
    }
    free(list);
    others_bytes[RC_PAGES_ANONYMOUS] = others_bytes[RC_PAGES_SHARED] = 0;
    others_bytes[RC_PAGES_FILE] = bytes;
    return RC_OK;
}

/* The machine */

static void tighten(rc_os_limit *out, uint64_t limit_bytes, rc_reading used_bytes)
{
    if (!out->limit_bytes.valid || limit_bytes < out->limit_bytes.value) {
        out->limit_bytes = rc_known(limit_bytes);
        out->from_cgroup = true;
    }
    rc_reading left = rc_reading_excess(rc_known(limit_bytes), used_bytes);
    if (!left.valid || left.value < out->available_bytes.value)
        out->available_bytes = left;
}

/* A job's limits count what is committed, touched or not. Only the innermost job can be asked. */
static void apply_job(rc_os_limit *out)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
    if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL))
        return;
    rc_win_counters own = {0};
    bool knows_own = rc_win_read_counters(GetCurrentProcess(), &own);
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        tighten(out, job.ProcessMemoryLimit, (rc_reading){own.committed_bytes, knows_own});
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) {
        ULONG64 use[2] = {0}; /* now, and at most */
        /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): newer than the header */
        JOBOBJECTINFOCLASS kind = (JOBOBJECTINFOCLASS)JOB_MEMORY_USE;
        bool knows_all = QueryInformationJobObject(NULL, kind, use, sizeof use, NULL);
        tighten(out, job.JobMemoryLimit, (rc_reading){use[0], knows_all});
    }
}

void rc_os_read_limit(const char *root, rc_os_limit *out)
{
    (void)root;
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    *out = (rc_os_limit){0};
    if (GlobalMemoryStatusEx(&machine))
        *out = (rc_os_limit){.limit_bytes = rc_known(machine.ullTotalPhys),
                             .available_bytes = rc_known(machine.ullAvailPhys)};
    apply_job(out);
}
