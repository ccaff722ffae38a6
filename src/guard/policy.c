#include "guard/policy.h"

#define ALLOWANCE_BYTES (32 * RC_MIB)
#define LEAST_ALLOWANCE_BYTES (4 * RC_MIB)

/* The margin is for the code that has to stay in memory, and for the way out of a stopped cell. */
#define LEAST_MARGIN_BYTES (256 * RC_MIB)
#define MOST_MARGIN_BYTES RC_GIB
enum { MARGIN_DIVISOR = 32, SMALL_MARGIN_DIVISOR = 4, ALLOWANCE_DIVISOR = 8 };

/* One thread fills huge pages at under 10 bytes a nanosecond. */
enum { FASTEST_BYTES_PER_NS = 16 };

rc_bounds rc_policy_fixed(uint64_t limit_bytes)
{
    return (rc_bounds){limit_bytes, ALLOWANCE_BYTES};
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return rc_min(rc_max(value, least), most);
}

rc_bounds rc_policy_following(uint64_t use_bytes, const rc_os_limit *machine)
{
    uint64_t whole = machine->limit_bytes.value;
    uint64_t available = rc_excess(whole, use_bytes);
    if (machine->available_bytes.valid)
        available = machine->available_bytes.value;
    uint64_t margin = rc_min(clamp(whole / MARGIN_DIVISOR, LEAST_MARGIN_BYTES, MOST_MARGIN_BYTES),
                             whole / SMALL_MARGIN_DIVISOR);
    /* Each stopped cell may leave its allowance behind, so that shrinks with what is left. */
    return (rc_bounds){
        rc_excess(use_bytes + available, margin),
        clamp(available / ALLOWANCE_DIVISOR, LEAST_ALLOWANCE_BYTES, ALLOWANCE_BYTES),
    };
}

uint64_t rc_policy_ceiling(uint64_t previous_bytes, rc_bounds bounds, uint64_t use_bytes)
{
    return rc_max(bounds.limit_bytes, rc_min(previous_bytes, use_bytes + bounds.allowance_bytes));
}

uint64_t rc_policy_time_ns(uint64_t room_bytes)
{
    return room_bytes / FASTEST_BYTES_PER_NS;
}
