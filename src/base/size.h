/* Sizes as people write them: 8G, 8gb, 8 GiB, 8Gi, 1.5G, all powers of 1024, and 90%. */
#ifndef RC_BASE_SIZE_H
#define RC_BASE_SIZE_H

#include "base/status.h"

/* Both return NULL, or why the text is refused, as a clause in static storage. */

/* A number with no unit is bytes. */
const char *rc_size_parse(const char *text, uint64_t *bytes);

/* A limit may also be a share of `whole_bytes`. It is never 0, nor under 1 MiB with no unit. */
const char *rc_size_parse_limit(const char *text, rc_reading whole_bytes, uint64_t *bytes);

#endif
