#ifndef RC_EXT_TIMELINE_CELL_CHART_H
#define RC_EXT_TIMELINE_CELL_CHART_H

#include "ext/ext.h"

/* As the functions of ext.h. */
int rc_ext_add_cell_chart(PyObject *module);

#endif
