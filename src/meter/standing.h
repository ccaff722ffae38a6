/* Where this process's memory stands now, against its limits. */
#ifndef RC_METER_STANDING_H
#define RC_METER_STANDING_H

#include "gpu/allocator.h"
#include "gpu/driver.h"
#include "os/os.h"

/* The RAM around this process. */
typedef struct {
    rc_os_limit limit;
    rc_os_children children;
    rc_reading guard_limit_bytes; /* one that the user chose; these two are the caller's to set */
    uint64_t guard_use_bytes;
} rc_surroundings;

/* Spends at most about `budget_ns` on the children's memory. */
void rc_surroundings_read(uint64_t budget_ns, rc_surroundings *out);

typedef struct {
    rc_measurement now; /* an empty scope: its end figures are the present ones */
    rc_surroundings around;
    bool host_sampled;
    rc_hook_state hook;
    bool unhooked_sources; /* as rc_allocator_has_others */
    size_t card_count;
    rc_card cards[RC_MAX_GPUS]; /* one for each of now.gpus; if there are none, the machine's */
} rc_standing;

/* `budget_ns` is as for rc_surroundings_read. */
rc_status rc_standing_read(uint64_t budget_ns, rc_standing *out);

#endif
