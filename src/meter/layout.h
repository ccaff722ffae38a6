/* Writing a measurement for a caller whose header is older or newer than ours. */
#ifndef RC_METER_LAYOUT_H
#define RC_METER_LAYOUT_H

#include "base/status.h"

/* Whether the parts come in order and within the whole. False for NULL. */
bool rc_layout_is_sound(const rc_layout *layout);

/* Fills exactly `layout->bytes` at `out`. What the caller has no room for is left out, and what
 * we don't have is zeros. */
void rc_layout_write(const rc_measurement *measured, const rc_layout *layout, void *out);

#endif
