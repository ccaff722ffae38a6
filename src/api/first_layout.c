/* The symbols that a caller without our header binds. The structures here never change. */
#include "reclaim.h"

#undef rc_scope_read
#undef rc_scope_end

typedef struct {
    bool flags[2];
    uint64_t sizes[5];
} first_host;

typedef struct {
    int ordinal;
    bool exact;
    uint64_t sizes[5];
    rc_reading readings[2];
    bool flags[2];
} first_gpu;

enum { FIRST_SLOTS = 32 };

typedef struct {
    double times[2];
    first_host host;
    size_t gpu_count;
    first_gpu gpus[FIRST_SLOTS];
} first_measurement;

static const rc_layout first = RC_LAYOUT_OF(first_measurement, first_gpu, FIRST_SLOTS);

rc_status rc_scope_read(rc_scope *scope, rc_measurement *out)
{
    return rc_scope_read_as(scope, out, &first);
}

rc_status rc_scope_end(rc_scope *scope, rc_measurement *out)
{
    return rc_scope_end_as(scope, out, &first);
}
