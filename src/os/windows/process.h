/* What a handle tells of a process, this one or another. These allocate nothing. */
#ifndef RC_OS_WINDOWS_PROCESS_H
#define RC_OS_WINDOWS_PROCESS_H

#include "os/processes.h"
#include "os/windows/win32.h"

typedef struct {
    uint64_t start_ticks; /* 0 if it can't be read */
    uint64_t cpu_ns;
} rc_win_process_times;

rc_win_process_times rc_win_times(HANDLE process);

/* Resident memory is what Windows calls the working set. */
typedef struct {
    uint64_t resident_bytes;
    uint64_t private_bytes; /* the part that no other process can share */
    uint64_t peak_bytes;    /* for as long as it has run; it can be read after it has ended */
    uint64_t committed_bytes;
    uint64_t virtual_bytes;
    uint64_t virtual_peak_bytes;
    uint64_t faults;
} rc_win_counters;

bool rc_win_read_counters(HANDLE process, rc_win_counters *out);

/* This process's, by a walk: Wine's counter has what Wine itself has set aside in it. */
uint64_t rc_win_address_space_bytes(void);

/* With `access` beyond the right to wait for it and to read the above. RC_ERR_GONE if it has
 * ended. On failure *out is RC_NO_FILE. */
rc_status rc_win_open_process(int64_t pid, DWORD access, rc_file *out);

/* The same, for the very process that is followed. */
rc_status rc_win_reopen_process(const rc_process *process, DWORD access, rc_file *out);

#endif
