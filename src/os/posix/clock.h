/* Between nanoseconds and the system's structure for time. */
#ifndef RC_OS_POSIX_CLOCK_H
#define RC_OS_POSIX_CLOCK_H

#include "os/os.h"

#include <time.h>

static inline uint64_t rc_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * RC_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec rc_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / RC_NS_PER_SECOND), (long)(ns % RC_NS_PER_SECOND)};
}

static inline uint64_t rc_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return rc_timespec_ns(time);
}

/* At most a day: macOS refuses a very long wait. */
static inline struct timespec rc_nap_until(uint64_t until_ns)
{
    const uint64_t day_ns = (uint64_t)86400 * RC_NS_PER_SECOND;
    return rc_timespec(rc_min(rc_excess(until_ns, rc_os_now_ns()), day_ns));
}

#endif
