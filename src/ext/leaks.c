#include "ext/ext.h"

int rc_ext_add_leaks(PyObject *Py_UNUSED(module))
{
    return 0;
}
