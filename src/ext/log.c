#include "ext/ext.h"

int rc_ext_add_log(PyObject *Py_UNUSED(module))
{
    return 0;
}
