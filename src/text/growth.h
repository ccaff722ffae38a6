/* How fast memory grows and how long that takes, in the same words for `run` and `report`. */
#ifndef RC_TEXT_GROWTH_H
#define RC_TEXT_GROWTH_H

#include "text/units.h"

rc_phrase rc_text_rate(double bytes_per_second); /* 12 MiB/s, 3.5 MiB/h */
rc_phrase rc_text_span(double seconds);          /* as a duration, but from two days on 7.0 days */

#endif
