/* The parts of checkpoints other than the store. python/reclaim/_core.pyi documents them. */
#ifndef RC_EXT_STORE_PICKLING_H
#define RC_EXT_STORE_PICKLING_H

#include "ext/ext.h"

int rc_ext_add_pickling(PyObject *module);
int rc_ext_add_regions(PyObject *module);

#endif
