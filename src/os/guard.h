/* What the guard asks of the operating system. Any thread may call these, even from inside an
 * allocator: none takes a lock or allocates. */
#ifndef RC_OS_GUARD_H
#define RC_OS_GUARD_H

#include "base/status.h"

/* A process's resident memory that the system can't take back: anonymous and shared. */
rc_reading rc_os_held_bytes(int64_t pid);

/* This process's anonymous pages that an allocator has told the system it may take. Slow. */
uint64_t rc_os_lazily_freed_bytes(void);

/* This process's private writable memory, touched or not. Only Linux tells it. */
rc_reading rc_os_reserved_bytes(void);

typedef bool (*rc_os_mapping_gate)(uint64_t bytes);

/* Makes a loaded library ask `gate` before it maps new RAM; NULL ends that. All libraries share one
 * gate. It has an effect only on Linux, and is not for use inside an allocator. */
void rc_os_gate_mappings(const char *library, rc_os_mapping_gate gate);

/* False only if this process has no child. It is cheap, and reaps none. */
bool rc_os_has_children(void);

/* The size of a block from malloc(), or 0 for NULL. */
uint64_t rc_os_block_bytes(void *block);

/* Whether calloc() writes its zeros, and so takes all the memory at once. Unlike the others, this
 * one is not for use inside an allocator. */
bool rc_os_calloc_takes_memory(void);

uint64_t rc_os_thread_id(void);

/* A signal that does nothing unless it has a handler, and a way to send it to one of our threads.
 */
extern const int rc_os_nudge_signal;
void rc_os_nudge(uint64_t thread_id);

/* Does what Ctrl-C would to another process, if it is still the one that started then. */
void rc_os_interrupt(int64_t pid, uint64_t start_ticks);

#endif
