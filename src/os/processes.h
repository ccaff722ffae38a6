/* Other processes. Looking at one changes nothing in it. Any of them may end at any moment, which
 * is RC_ERR_GONE, and its id may then go to another: a process is its id and its start time. */
#ifndef RC_OS_PROCESSES_H
#define RC_OS_PROCESSES_H

#include "base/array.h"
#include "base/buffer.h"

enum { RC_PROCESS_NAME_BYTES = 16 };

typedef struct {
    int64_t pid;
    int64_t parent;
    uint64_t start_ticks;
    char name[RC_PROCESS_NAME_BYTES]; /* any bytes */
    bool ended;                       /* and not yet waited for */
    bool stopped;
    bool forked;             /* it has started no program of its own, and may share its parent's */
    bool may_have_had_child; /* it waited for one, or lets them go uncounted */
    uint64_t program;        /* changes when it starts another */
    uint64_t faults;
    uint64_t cpu_ns; /* with that of the children that it waited for */
    uint64_t virtual_bytes;
    uint64_t rough_resident_bytes;
} rc_process_state;

typedef enum { RC_PAGES_ANONYMOUS, RC_PAGES_FILE, RC_PAGES_SHARED, RC_PAGES_KINDS } rc_pages_kind;

typedef struct {
    uint64_t bytes[RC_PAGES_KINDS]; /* resident; all count as a file's if the system can't tell */
    rc_reading peak_bytes;          /* the highest sum, since this program started */
    uint64_t virtual_peak_bytes;
} rc_process_memory;

/* Keeps its files open, since opening one costs more than reading it. */
typedef struct {
    rc_process_state state;
    int state_file;
    int memory_file;
} rc_process;

/* Appends the int64_t id of every process. */
rc_status rc_os_processes_list(rc_array *pids);

/* The id that was given out last, to a process or a thread. Ids rise until they wrap around. */
rc_reading rc_os_newest_pid(void);

/* Whether ids here are the machine's own, and not a container's. */
bool rc_os_pids_are_global(void);

/* RC_ERR_GONE for a thread's id, too. */
rc_status rc_os_process_look(int64_t pid, rc_process_state *out);

/* `state` is from rc_os_process_look. */
rc_process rc_os_process_follow(const rc_process_state *state);
void rc_os_process_let_go(rc_process *process);

/* Whether its id still means the same process. */
bool rc_os_process_is_there(const rc_process *process);

/* Brings `state` up to date. This and the next take microseconds, and stall nothing. */
rc_status rc_os_process_refresh(rc_process *process);
rc_status rc_os_process_memory(rc_process *process, rc_process_memory *out);

/* For each kind, the resident bytes that are other processes' shares: a page that n processes map
 * is 1/n its own. This walks the page tables, about 10 ms for each GiB, and while it does the
 * process can't map or unmap memory. */
rc_status rc_os_process_walk(rc_process *process, uint64_t others_bytes[RC_PAGES_KINDS]);

/* Whether a forked process runs in its parent's memory, as after vfork(). */
bool rc_os_process_borrows(rc_process *child, rc_process *parent);

/* Asks it to end, waking it if it is stopped, or with `force` ends it. */
rc_status rc_os_process_end(const rc_process *process, bool force);

/* Each replaces the content of `out`. The first two give strings that each end in a NUL. */
rc_status rc_os_process_arguments(int64_t pid, rc_buffer *out);
rc_status rc_os_process_environment(int64_t pid, rc_buffer *out);
rc_status rc_os_process_folder(int64_t pid, rc_buffer *out);

/* Whether it belongs to the same user as this process. */
bool rc_os_process_is_users(int64_t pid);

#endif
