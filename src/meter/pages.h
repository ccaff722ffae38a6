/* How much of a buffer is resident, and how much of that became so since some moment.
 *
 * The second tells what an experiment left behind without a look at any object as it began: what
 * did not come back lies on the pages that were not resident then. */
#ifndef RC_METER_PAGES_H
#define RC_METER_PAGES_H

#include "os/os.h"

/* The pages that were resident at one moment, a bit each. Starts as {0}. */
typedef struct {
    rc_array ranges;
    rc_array bits;
    size_t recent; /* the range last looked up */
    uint64_t page_bytes;
} rc_page_set;

/* The caller frees *out even after a failure. */
rc_status rc_page_set_take(rc_page_set *out);
void rc_page_set_free(rc_page_set *set);
/* True as well within a range that could not be read. */
bool rc_page_set_has(rc_page_set *set, uint64_t address);

/* The bytes on all the pages that are resident now, and were not then. */
rc_status rc_page_set_growth(rc_page_set *earlier, uint64_t *bytes);

/* The bytes of a range on pages that are resident now and not in `earlier`, which may be NULL.
 * With no `reader`, every page is taken to be resident. */
uint64_t rc_pages_count(rc_os_pages *reader, rc_page_set *earlier, uint64_t start, uint64_t bytes);

#endif
