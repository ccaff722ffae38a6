/* Parsing /proc/PID/stat, and the same file of a thread. */
#ifndef RC_OS_LINUX_STAT_H
#define RC_OS_LINUX_STAT_H

#include "os/processes.h"

enum { RC_STAT_BYTES = 1200 }; /* 52 fields of 20 digits, and a name */

typedef struct {
    rc_process_state state;
    uint64_t threads;  /* of the whole process */
    bool is_thread;    /* and not a process's first one */
    bool thread_ended; /* the process may live on after its first thread */
} rc_stat;

/* RC_ERR_PARSE unless the text goes on past the resident size. Older kernels lack later fields. */
rc_status rc_stat_parse(const char *text, rc_stat *out);

#endif
