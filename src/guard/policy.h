/* When to stop, as arithmetic.
 *
 * The limit is what the user set, or what the machine allows. The ceiling is where work is stopped:
 * the limit, or for a process that is over it already, a little above what it holds now. So only
 * growth is ever stopped, and code that frees memory always runs. */
#ifndef RC_GUARD_POLICY_H
#define RC_GUARD_POLICY_H

#include "os/os.h"

typedef struct {
    uint64_t limit_bytes;
    uint64_t allowance_bytes; /* how far a process that is over the limit may still grow */
} rc_bounds;

/* For a limit that the user chose. */
rc_bounds rc_policy_fixed(uint64_t limit_bytes);

/* For a process that holds `use_bytes`, and may take all that `machine` has left but a margin. */
rc_bounds rc_policy_following(uint64_t use_bytes, const rc_os_limit *machine);

/* The ceiling falls as memory is freed, and rises only with the limit. UINT64_MAX for the previous
 * one starts afresh. A limit that falls below the use, as another process grows, stops nothing. */
uint64_t rc_policy_ceiling(uint64_t previous_bytes, rc_bounds bounds, uint64_t use_bytes);

/* How long it would take at the least to use up that much. */
uint64_t rc_policy_time_ns(uint64_t room_bytes);

#endif
