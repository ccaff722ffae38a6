/* How much memory this process has in use, by counts that a leak moves and slack doesn't. */
#ifndef RC_OS_USE_H
#define RC_OS_USE_H

#include "base/status.h"

typedef struct {
    rc_reading heap_bytes;      /* taken from malloc and not given back */
    rc_reading anonymous_bytes; /* resident and backed by no file, from the page tables */
    rc_reading mapped_bytes;    /* all address space, touched or not */
} rc_os_use;

/* It walks the heap's free lists and the page tables, so it may take milliseconds. */
void rc_os_read_use(rc_os_use *out);

#endif
