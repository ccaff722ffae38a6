/* The Python that has reclaim's package: RECLAIM_PYTHON, or else the one beside this executable, or
 * else the one on PATH. */
#ifndef RC_CLI_PYTHON_H
#define RC_CLI_PYTHON_H

#include "base/buffer.h"

#define RC_PYTHON_CURE                                                                             \
    "run pip install '.[plot]' in reclaim's source folder, or set RECLAIM_PYTHON to a Python "     \
    "that has the package"

typedef enum { RC_PYTHON_NONE, RC_PYTHON_NO_PLOTS, RC_PYTHON_WHOLE } rc_python_standing;

/* Replaces the content of `path`, which means nothing with RC_PYTHON_NONE. */
rc_python_standing rc_python_find(rc_buffer *path);

#endif
