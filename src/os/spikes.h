/* How a program that restarts its own peak counter tells the `reclaim run` above it what the
 * counter said. The monitor shares one page of memory, and the program finds it by looking at its
 * ancestors, so nothing is added to its environment or its open files. */
#ifndef RC_OS_SPIKES_H
#define RC_OS_SPIKES_H

#include "base/status.h"

/* The program's side. The caller holds RC_LOCK_METER. */

/* Looks for monitors, the first time only. A fork inherits what was found. */
void rc_os_spikes_connect(void);

/* Makes no system call unless there is a monitor. */
void rc_os_spikes_post(uint64_t peak_bytes);

/* The monitor's side. */

typedef struct rc_spikes rc_spikes;

/* NULL if the system can't share memory this way. It stays open until the process ends. */
rc_spikes *rc_os_spikes_open(void);

/* Calls `visit` with each process's highest post since the last call. Accepts NULL. */
typedef void (*rc_spike_visitor)(int64_t pid, uint64_t peak_bytes, void *context);
void rc_os_spikes_take(rc_spikes *spikes, rc_spike_visitor visit, void *context);

#endif
