/* For a system where memory that was only asked for is neither counted nor refused. */
#include "os/guard.h"

rc_reading rc_os_reserved_bytes(void)
{
    return RC_UNKNOWN;
}

void rc_os_gate_mappings(const char *library, rc_os_mapping_gate gate)
{
    (void)library, (void)gate;
}
