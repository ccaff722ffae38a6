#include "meter/host.h"

#include "meter/sampler.h"
#include "os/dialect.h"

#include <stdlib.h>
#include <string.h>

static enum { UNDECIDED, COUNTED, SAMPLED } method;

bool rc_host_is_sampled(void)
{
    if (method == UNDECIDED) {
        const char *wanted = getenv("RECLAIM_HOST_PEAK");
        rc_host_set_sampled(wanted && strcmp(wanted, "sampled") == 0);
    }
    return method == SAMPLED;
}

void rc_host_set_sampled(bool sampled)
{
    method = sampled ? SAMPLED : COUNTED;
}

/* False if there is no counter that can be restarted. */
static bool read_counter(bool restart, rc_host_stretch *out)
{
    uint64_t ceiling_bytes = 0;
    rc_status status =
        restart ? rc_os_restart_peak(&out->now, &ceiling_bytes) : rc_os_read_memory(&out->now);
    if (status == RC_ERR_UNSUPPORTED)
        return false;
    uint64_t seen_bytes = rc_max(out->now.peak_bytes.value, out->now.resident_bytes.value);
    bool sure = status == RC_OK && out->now.peak_bytes.valid;
    out->peak =
        (rc_highwater){seen_bytes, sure ? rc_max(seen_bytes, ceiling_bytes) : RC_NO_CEILING};
    return true;
}

/* A counter that is never restarted still tells of a stretch in which it rose. */
static uint64_t new_record(rc_reading peak_bytes)
{
    static rc_reading last_bytes;
    bool rose = last_bytes.valid && peak_bytes.value > last_bytes.value;
    last_bytes = peak_bytes;
    return rose ? peak_bytes.value : 0;
}

rc_host_stretch rc_host_read(bool restart)
{
    rc_host_stretch out = {0};
    if (!rc_host_is_sampled() && read_counter(restart, &out))
        return out;
    method = SAMPLED;
    if (rc_os_read_memory(&out.now) == RC_OK && restart)
        rc_sampler_start();
    uint64_t seen_bytes = rc_max(rc_sampler_take(), out.now.resident_bytes.value);
    out.peak = (rc_highwater){rc_max(seen_bytes, new_record(out.now.peak_bytes)), RC_NO_CEILING};
    if (rc_os_peak_is_lifelong && out.now.peak_bytes.valid) /* so a new record is exact */
        out.peak.ceiling_bytes = rc_max(out.peak.seen_bytes, out.now.peak_bytes.value);
    return out;
}

void rc_host_rest(void)
{
    rc_sampler_stop();
}
