/* Sizes and times as people read them. The output doesn't depend on the locale. */
#ifndef RC_TEXT_UNITS_H
#define RC_TEXT_UNITS_H

#include "base/status.h"

/* Returned by value, so that `rc_text_size(n).text` can be an argument of printf. */
typedef struct {
    char text[64];
} rc_phrase;

rc_phrase rc_text_size(uint64_t bytes);      /* 0 MiB, <0.1 MiB, 3.5 MiB, 212 MiB, 1.1 GiB */
rc_phrase rc_text_reading(rc_reading bytes); /* the same, or n/a */
rc_phrase rc_text_change(int64_t bytes);     /* +212 MiB, -1.1 GiB */
rc_phrase rc_text_share(uint64_t bytes, rc_reading of_bytes); /* 3.0 of 16 GiB */
rc_phrase rc_text_duration(double seconds); /* 12 ms, 12.4 s, 3 min 12 s, 2 h 5 min */

/* Rounded down, so that 100% means all of it. Empty if either is unknown or the whole is 0. */
rc_phrase rc_text_percent(rc_reading part, rc_reading whole);

#endif
