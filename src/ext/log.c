/* Logs. python/reclaim/_core.pyi documents what log/ adds. */
#include "ext/log/parts.h"

int rc_ext_add_log(PyObject *module)
{
    bool failed = rc_ext_add_log_writing(module) < 0 || rc_ext_add_log_reading(module) < 0 ||
                  rc_ext_add_log_laps(module) < 0;
    return failed ? -1 : 0;
}
