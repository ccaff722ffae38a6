#include "gpu/counters.h"

rc_course rc_course_at(uint64_t bytes)
{
    return (rc_course){bytes, bytes, rc_highwater_at(bytes)};
}

void rc_course_extend(rc_course *course, rc_course next)
{
    course->end_bytes = next.end_bytes;
    course->floor_bytes = rc_min(course->floor_bytes, next.floor_bytes);
    rc_highwater_merge(&course->peak, next.peak);
}

rc_course rc_course_sum(const rc_course *parts, size_t count)
{
    rc_course sum = {0};
    uint64_t most_rise = 0; /* when one was at its peak, the others were at their floors or above */
    for (size_t i = 0; i < count; i++) {
        sum.end_bytes += parts[i].end_bytes;
        sum.floor_bytes += parts[i].floor_bytes;
        sum.peak.ceiling_bytes +=
            rc_min(parts[i].peak.ceiling_bytes, RC_NO_CEILING - sum.peak.ceiling_bytes);
        most_rise = rc_max(most_rise, rc_excess(parts[i].peak.seen_bytes, parts[i].floor_bytes));
    }
    sum.peak.seen_bytes = rc_max(sum.end_bytes, sum.floor_bytes + most_rise);
    return sum;
}

/* A peak counter that changed was at its new value in between, whether it rose or was reset. It is
 * a ceiling only if nobody can have reset it. */
static rc_course from_peaks(uint64_t before, uint64_t now, rc_reading peak_before,
                            rc_reading peak_now, bool lifetime)
{
    rc_highwater peak = {rc_max(before, now), RC_NO_CEILING};
    if (peak_now.valid && peak_before.valid && peak_now.value != peak_before.value)
        peak.seen_bytes = rc_max(peak.seen_bytes, peak_now.value);
    if (peak_now.valid && lifetime && peak_now.value >= peak.seen_bytes)
        peak.ceiling_bytes = peak_now.value;
    return (rc_course){now, 0, peak};
}

/* Limits that contradict what was seen come from counters that were reset, and are dropped. */
static void confine(rc_course *course, uint64_t floor_bytes, uint64_t ceiling_bytes)
{
    if (ceiling_bytes < course->peak.seen_bytes)
        return;
    course->floor_bytes = rc_max(course->floor_bytes, floor_bytes);
    course->peak.ceiling_bytes = rc_min(course->peak.ceiling_bytes, ceiling_bytes);
}

static rc_reading growth(rc_reading before, rc_reading now)
{
    return now.value >= before.value ? rc_reading_excess(now, before) : RC_UNKNOWN;
}

static bool is_zero(rc_reading reading)
{
    return reading.valid && reading.value == 0;
}

static uint64_t least_held(const rc_allocator_counters *counters)
{
    return rc_max(counters->live_bytes, counters->held_bytes.value);
}

rc_courses rc_counters_between(const rc_allocator_counters *old, const rc_allocator_counters *now)
{
    rc_course live = from_peaks(old->live_bytes, now->live_bytes, old->peak_live_bytes,
                                now->peak_live_bytes, now->lifetime_peaks);
    rc_course held = from_peaks(least_held(old), least_held(now), old->peak_held_bytes,
                                now->peak_held_bytes, now->lifetime_peaks);
    held.peak.seen_bytes = rc_max(held.peak.seen_bytes, live.peak.seen_bytes);

    /* The extremes are reached if every allocation came before every free, or after. */
    rc_reading traffic = growth(old->traffic_bytes, now->traffic_bytes);
    uint64_t ends = old->live_bytes + now->live_bytes;
    if (traffic.valid)
        confine(&live, rc_excess(ends, traffic.value) / 2, (ends + traffic.value) / 2);
    if (is_zero(traffic) || is_zero(growth(old->allocations, now->allocations))) {
        confine(&live, now->live_bytes, old->live_bytes);
        if (now->held_bytes.valid)
            confine(&held, rc_min(least_held(old), least_held(now)), held.peak.seen_bytes);
    }
    held.floor_bytes = rc_max(held.floor_bytes, live.floor_bytes);
    held.peak.ceiling_bytes = rc_max(held.peak.ceiling_bytes, held.peak.seen_bytes);
    return (rc_courses){live, held};
}
