/* Jupyter kernels, told by what /proc shows of them. No server is asked. */
#ifndef RC_CLI_KERNELS_H
#define RC_CLI_KERNELS_H

#include "os/processes.h"

/* Whether it is one of this user's kernels, and neither a fork of one nor one that a wrapper such
 * as `conda run` stands for. */
bool rc_is_kernel(int64_t pid);

/* Appends the notebook's name, or else what tells the kernel from others, and where it is. */
void rc_kernel_describe(int64_t pid, rc_buffer *name, rc_buffer *place);

/* Appends a process's command line, with its program's folder left out. */
void rc_process_describe(int64_t pid, rc_buffer *out);

#endif
