/* The page that a monitor shares with the programs below it. */
#ifndef RC_OS_POSIX_SPIKE_PAGE_H
#define RC_OS_POSIX_SPIKE_PAGE_H

#include "os/processes.h"
#include "os/spikes.h"

/* A program and its monitor may be of different releases: a new layout needs a new name. */
#define RC_SPIKES_NAME "reclaim-spikes-1"

enum { RC_SPIKE_SLOTS = 509 };

/* A slot holds a peak in KiB above a process id, so that the larger of two posts stays. */
struct rc_spikes {
    _Atomic uint64_t posted;
    _Atomic uint64_t slots[RC_SPIKE_SLOTS];
};

/* Each system supplies this and rc_os_spikes_open. NULL unless `ancestor` is a monitor. */
rc_spikes *rc_system_find_spikes(const rc_process_state *ancestor);

#endif
