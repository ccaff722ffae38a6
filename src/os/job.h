/* Running a command so that nobody can tell that we stand between it and whoever started us.
 * For a program that does nothing else: these calls take over its signals and its children. */
#ifndef RC_OS_JOB_H
#define RC_OS_JOB_H

#include "base/array.h"
#include "base/buffer.h"

/* A shell's statuses for a command that never started. */
enum { RC_JOB_NOT_RUNNABLE = 126, RC_JOB_NOT_FOUND = 127 };

typedef struct {
    int64_t pid;
    bool ended;
    int status; /* once ended, as a shell gives it: 128 plus a signal */
    int signal; /* the one that ended it, or 0 */

    /* Of the command and the orphans, as each ends, with the children that they waited for. */
    uint64_t cpu_ns;
    uint64_t peak_bytes;  /* the highest of any one process */
    bool peak_is_partial; /* it may leave out another process, or a program before an exec */
    uint64_t reaped;      /* how many */

    bool interrupted; /* a signal asked us to end, with no command left to pass it to */
} rc_job;

/* The first thing to call. A closed standard stream stays closed for the command, but no file of
 * ours takes its place. A broken pipe or a file size limit becomes an error, not a signal. */
void rc_os_shelter(void);

/* main's arguments, in the encoding of paths. The list ends with NULL. */
char **rc_os_own_arguments(char **given);

/* Makes the command's process, which waits. Orphans below it will become our children.
 * Returns an errno, or 0. */
int rc_os_job_prepare(rc_job *job, char *const *arguments);

/* Lets it start the command, and closes our copies of its files, standard error apart.
 * Returns an errno, or 0; on failure the job has ended with one of the two statuses above. */
int rc_os_job_start(rc_job *job);

/* In place of rc_os_job_start. */
void rc_os_job_cancel(rc_job *job);

/* Passes on signals, stops when the command stops, and waits for those that end. Returns at
 * `until_ns`, or sooner if the command has just ended or we were interrupted. */
void rc_os_job_wait(rc_job *job, uint64_t until_ns);

/* Whether a child of ours comes from the command. We may have been started with others. */
bool rc_os_job_owns(int64_t pid);

/* Appends the int64_t id of each of the command's processes.
 * RC_ERR_UNSUPPORTED: the system keeps no such list. */
rc_status rc_os_job_list(rc_array *pids);

/* What ended the command, in the system's words, or NULL if it simply exited. */
const char *rc_os_job_cause(const rc_job *job);

/* Whether any of the command's processes is certainly left, seen or not. For the very end: from
 * here on, a signal to our whole group may reach the command twice. */
bool rc_os_job_has_survivors(void);

/* Returns, unless Ctrl-C ended the command: a shell leaves a loop only if its child died of it. */
void rc_os_job_finish(const rc_job *job);

/* Replaces this process with a program, undoing rc_os_shelter. Returns only an errno. */
int rc_os_become(char *const *arguments);

/* Runs a program with no streams, and returns its exit status, or -1. */
int rc_os_ask(char *const *arguments);

/* Replaces the content of `out` with the path of the running executable. */
rc_status rc_os_own_path(rc_buffer *out);

#endif
