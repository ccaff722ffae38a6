/* The states of random generators, each stored as its difference from the one before.
 *
 * Python, NumPy and PyTorch all draw from a Mersenne Twister, whose 2,496 bytes change wholly every
 * 624 draws. A state that begins with those bytes is stored as a count of such twists. */
#ifndef RC_TIMELINE_STATES_H
#define RC_TIMELINE_STATES_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/table.h"

#define RC_NO_STATE UINT32_MAX

/* Starts as {0}. */
typedef struct {
    rc_array entries;
    rc_buffer patches;
    rc_table by_digest;
} rc_states;

/* Gives equal states the same number. `earlier` is that generator's last state, or RC_NO_STATE. */
rc_status rc_states_add(rc_states *states, const void *bytes, size_t count, uint32_t earlier,
                        uint32_t *out);

/* Replaces the content of `out`. RC_ERR_INVALID: there is no such state. */
rc_status rc_states_get(const rc_states *states, uint32_t number, rc_buffer *out);

void rc_states_free(rc_states *states);

#endif
