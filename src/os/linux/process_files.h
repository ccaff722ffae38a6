/* The files under /proc/PID. */
#ifndef RC_OS_LINUX_PROCESS_FILES_H
#define RC_OS_LINUX_PROCESS_FILES_H

#include "os/linux/procfs.h"
#include "os/processes.h"

/* Appends the int64_t id of each process under `root`, which is "" except in tests. */
rc_status rc_process_list(const char *root, rc_array *pids);

/* A descriptor for reading a file on memory, or -1. It is not to be kept open. */
int rc_process_open_memory(int64_t pid, const char *name);

/* Reads as much as fits, in one call. `kept` is NULL, or where the descriptor stays for the next
 * time: -1 at first, and still so afterwards if descriptors are scarce. */
rc_status rc_process_read(int64_t pid, const char *name, int *kept, char *text, size_t room);

#endif
