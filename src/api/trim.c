/* The public call that hands the C heap's free pages back. */
#include "os/os.h"

static rc_reading resident_bytes(void)
{
    rc_os_lock(RC_LOCK_METER);
    rc_reading bytes = rc_os_resident_bytes();
    rc_os_unlock(RC_LOCK_METER);
    return bytes;
}

rc_reading rc_trim(void)
{
    rc_reading before = resident_bytes();
    rc_os_trim_heap();
    return rc_reading_excess(before, resident_bytes());
}
