/* A leak's rates in words. The output doesn't depend on the locale. */
#include "leak/rounds.h"

#include "text/units.h"

#include <inttypes.h>

static uint64_t nearest(double value)
{
    return (uint64_t)(value + 0.5);
}

void rc_leak_add_bytes(rc_buffer *out, uint64_t bytes)
{
    if (bytes < 10 * RC_KIB)
        rc_buffer_printf(out, "+%" PRIu64 " B", bytes);
    else if (bytes < RC_MIB - RC_KIB / 2)
        rc_buffer_printf(out, "+%" PRIu64 " KiB", (bytes + RC_KIB / 2) / RC_KIB);
    else
        rc_buffer_printf(out, "+%s", rc_text_size(bytes).text);
}

static void add_count(rc_buffer *out, double per_call)
{
    if (per_call >= 0.75)
        rc_buffer_printf(out, "+%" PRIu64, nearest(per_call));
    else if (per_call > 0.5)
        rc_buffer_printf(out, "+%" PRIu64 " in 10 calls", nearest(10 * per_call));
    else
        rc_buffer_printf(out, "+1 in %" PRIu64 " calls", nearest(1 / per_call));
}

void rc_rounds_describe(const rc_rounds *rounds, rc_buffer *out)
{
    static const char *const names[RC_GAUGE_COUNT] = {"GPU", "small Python objects", "C heap",
                                                      "resident RAM", "address space"};
    const char *separator = "";
    double host_bytes = 0;
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++) {
        double per_call = rc_rounds_leak(rounds, gauge);
        bool host = gauge >= RC_GAUGE_HEAP;
        if (per_call <= (host ? 2 * host_bytes : 0)) /* a wider gauge that tells nothing new */
            continue;
        host_bytes = host ? per_call : 0;
        rc_buffer_printf(out, "%s%s ", separator, names[gauge]);
        separator = ", ";
        if (gauge == RC_GAUGE_OBJECTS)
            add_count(out, per_call);
        else
            rc_leak_add_bytes(out, nearest(per_call));
    }
}
