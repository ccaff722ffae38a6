/* What the code in this folder needs beyond POSIX. os/linux and os/darwin each supply it. */
#ifndef RC_OS_POSIX_SYSTEM_H
#define RC_OS_POSIX_SYSTEM_H

#include "os/files.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

/* Threads */

extern const clockid_t rc_system_steady_clock;

/* Files */

/* As fsync(), through the drive's own cache. */
int rc_system_sync(int fd);
void rc_system_read_ahead(int fd);
struct timespec rc_system_changed_at(const struct stat *info);
void rc_system_copy_access_list(int from, int to);

/* A folder with an entry for each open descriptor. */
extern const char rc_system_descriptors[];

/* Signals, for a program with one thread that keeps them blocked */

typedef enum {
    RC_FROM_UNKNOWN,
    RC_FROM_PROCESS,
    RC_FROM_TERMINAL, /* a key or a new size, which reach the whole foreground group */
    RC_FROM_OURSELVES /* a broken pipe, or a limit of ours */
} rc_signal_origin;

typedef struct {
    int number;
    rc_signal_origin origin;
    pid_t sender; /* 0 unless it is known to be a process */
    bool has_value;
    union sigval value;
} rc_signal;

/* From here on none of `set` is lost while it is blocked. It may install handlers. */
void rc_system_keep_signals(const sigset_t *set);

/* Takes one of `set`. False if none came in time, and sometimes sooner. */
bool rc_system_take_signal(const sigset_t *set, struct timespec patience, rc_signal *out);
void rc_system_send_signal(pid_t pid, const rc_signal *signal);

typedef enum { RC_WOKE_NOT, RC_WOKE_SIGNAL, RC_WOKE_KEYS, RC_WOKE_UNREAD } rc_waking;

/* Blocks `set`, for rc_system_await_screen. */
void rc_system_watch_signals(const sigset_t *set);

/* Waits for one of those signals, for keys if asked to, or for standard output to lose its reader.
 */
rc_waking rc_system_await_screen(bool keys, struct timespec patience, int *signal);

/* Jobs */

/* Two connected sockets that exec closes, and that raise no SIGPIPE with these flags. */
int rc_system_socket_pair(int ends[2]);
extern const int rc_system_send_flags;

/* Has the orphans of later forks become our children, if the system can. */
void rc_system_adopt_orphans(void);

/* For a command that has not started yet. */
void rc_system_follow_command(pid_t pid);

/* For when its first program has just replaced our fork. */
void rc_system_note_start(void);

/* Once it has ended: whether it may have left processes that will never be our children, or run a
 * program whose peak an exec has wiped. */
bool rc_system_may_have_missed_memory(void);

/* Marks the calling process, which is a fork of ours, and all that will come from it. */
void rc_system_mark_command(void);
bool rc_system_is_marked(pid_t pid);

/* As wait4(), and gives the highest that the child's memory was. */
pid_t rc_system_reap(pid_t pid, int *status, struct rusage *usage, uint64_t *peak_bytes);

/* Sets the name that `ps` shows, if it can, and returns main's argv[0]. */
char *rc_system_rename(const char *name);

#endif
