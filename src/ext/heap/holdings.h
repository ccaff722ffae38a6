/* Holdings: what hangs under each object of one snapshot, to tell where a later one has gained.
 *
 * It keeps addresses, and no reference. Gains are net, so a full cache that turns its entries over
 * has none, however many new objects it holds. */
#ifndef RC_EXT_HEAP_HOLDINGS_H
#define RC_EXT_HEAP_HOLDINGS_H

#include "ext/ext.h"

int rc_ext_add_holdings(PyObject *module);

#endif
