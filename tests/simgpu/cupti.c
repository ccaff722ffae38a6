/* CUPTI refuses every call, so torch.profiler carries on without device events. The real one
 * (seen with 13.2) crashes when there is no real driver. */
#include "sim.h"

#define REFUSES(name) RETURNS(cupti##name, 15) /* CUPTI_ERROR_NOT_INITIALIZED */

int cuptiGetResultString(int code, const char **out)
{
    *out = "CUPTI is not supported by simgpu";
    return OK;
}
REFUSES(GetVersion)
REFUSES(Subscribe)
REFUSES(Subscribe_v2)
REFUSES(Unsubscribe)
REFUSES(Finalize)
REFUSES(EnableCallback)
REFUSES(EnableDomain)
REFUSES(GetTimestamp)
REFUSES(ActivityEnable)
REFUSES(ActivityDisable)
REFUSES(ActivitySetAttribute)
REFUSES(ActivityFlushAll)
REFUSES(ActivityEnableDriverApi)
REFUSES(ActivityEnableRuntimeApi)
REFUSES(ActivityEnableCudaEventDeviceTimestamps)
REFUSES(ActivityRegisterCallbacks)
REFUSES(ActivityRegisterTimestampCallback)
REFUSES(ActivityPushExternalCorrelationId)
REFUSES(ActivityPopExternalCorrelationId)
