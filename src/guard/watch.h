/* Watches the memory of this process and its descendants against a limit, from a thread of its own.
 *
 * It counts what the system can't take back, anonymous and shared memory, with shared pages once.
 * There is one watch in a process, and none in the child of a fork. Any thread may call these. */
#ifndef RC_GUARD_WATCH_H
#define RC_GUARD_WATCH_H

#include "guard/policy.h"

typedef struct {
    uint64_t use_bytes;
    uint64_t children_bytes; /* part of the use */
    rc_bounds bounds;
    bool following;               /* the machine */
    uint64_t ceiling_bytes;       /* see policy.h */
    uint64_t first_ceiling_bytes; /* as it would be had rc_watch_forgive() not been called */
    uint64_t start_bytes;         /* the use at the last rc_watch_begin() */
    rc_os_limit machine;          /* kept up to date only while following it */
    uint64_t interrupts;          /* how often children were interrupted; then, the last time: */
    int64_t interrupted_pid;
    uint64_t interrupted_at_bytes;
} rc_watch_state;

/* Called on the watch's thread with no lock held. It may call any function here. */
typedef void (*rc_watch_callback)(const rc_watch_state *state, void *context);

typedef struct {
    uint64_t limit_bytes; /* 0: follow the machine's or the cgroup's free memory, less a margin */
    const char *root;     /* as for rc_os_read_limit(), and it must last; NULL for the system's */
    /* Called at each look that finds the use above the ceiling, until rc_watch_forgive(). */
    rc_watch_callback on_breach;
    rc_watch_callback on_look; /* may be NULL */
    void *context;
    bool interrupts_children; /* as Ctrl-C would, those that go on growing after a breach */
} rc_watch_options;

/* Replaces the watch that there is. RC_ERR_UNSUPPORTED: the system doesn't tell what is needed. */
rc_status rc_watch_start(const rc_watch_options *options);

/* Once it returns, no callback is running or will run, but one that it was called from. */
void rc_watch_stop(void);

/* A new stretch of work begins: whatever is held now is let be. Takes microseconds. */
void rc_watch_begin(void);

/* Raises the ceiling above the present use, so that only further growth is a breach. */
void rc_watch_forgive(void);

typedef enum {
    RC_LOOK_QUICK, /* the children's share and the machine's figures may be a moment old */
    RC_LOOK_EXACT  /* may walk every page table of the family */
} rc_look;

/* RC_ERR_STOPPED: there is no watch. It allocates only with the C library's malloc(). */
rc_status rc_watch_look(rc_look kind, rc_watch_state *out);

/* The room under the ceiling at the last look; UINT64_MAX without a watch. For allocators. */
extern _Atomic uint64_t rc_watch_room_bytes;

#endif
