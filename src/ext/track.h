#ifndef RC_EXT_TRACK_H
#define RC_EXT_TRACK_H

#include "ext/ext.h"

int rc_ext_add_track(PyObject *module);

#endif
