#include "text/growth.h"

#include <inttypes.h>
#include <stdio.h>

#define DAY_SECONDS 86400.0

/* To the nearest whole number that has 63 bits. */
static uint64_t whole(double number)
{
    if (number >= 0x1p63)
        return INT64_MAX;
    return number > 0 ? (uint64_t)(number + 0.5) : 0;
}

/* In the shortest unit of time that brings a MiB. */
rc_phrase rc_text_rate(double bytes_per_second)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"min", 60}, {"h", 3600}, {"day", DAY_SECONDS}};
    size_t unit = 0;
    while (unit + 1 < RC_COUNT(units) && bytes_per_second * units[unit].seconds < (double)RC_MIB)
        unit++;
    rc_phrase size = rc_text_size(whole(bytes_per_second * units[unit].seconds));
    rc_phrase out;
    (void)snprintf(out.text, sizeof out.text, "%.30s/%s", size.text, units[unit].name);
    return out;
}

rc_phrase rc_text_span(double seconds)
{
    if (seconds < 2 * DAY_SECONDS)
        return rc_text_duration(seconds);
    uint64_t tenths = whole(seconds * 10 / DAY_SECONDS);
    rc_phrase out;
    (void)snprintf(out.text, sizeof out.text, "%" PRIu64 ".%" PRIu64 " days", tenths / 10,
                   tenths % 10);
    return out;
}
