/* A process's resident memory by kind, where its status has only the total: under gVisor, and
 * before Linux 4.5. These take no lock and allocate nothing. */
#ifndef RC_OS_LINUX_MAPPINGS_H
#define RC_OS_LINUX_MAPPINGS_H

#include "os/processes.h"

typedef struct {
    uint64_t bytes[RC_PAGES_KINDS];
    uint64_t share_bytes; /* of all kinds: a page that n processes map counts 1/n */
} rc_mappings;

static inline uint64_t rc_mappings_resident_bytes(const rc_mappings *sum)
{
    return sum->bytes[RC_PAGES_ANONYMOUS] + sum->bytes[RC_PAGES_FILE] + sum->bytes[RC_PAGES_SHARED];
}

/* Adds up /proc/PID/smaps, which takes milliseconds. RC_ERR_GONE: it has no memory. */
rc_status rc_mappings_add_up(int64_t pid, rc_mappings *out);

/* The same for an open file of that form. */
rc_status rc_mappings_read(int fd, rc_mappings *out);

#endif
