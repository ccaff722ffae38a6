/* This process's rank in a parallel job. */
#ifndef RC_LOG_RANK_H
#define RC_LOG_RANK_H

#include "base/buffer.h"

/* Launchers nest, and the innermost comes first. The list ends with NULL. */
extern const char *const rc_rank_variables[];

/* The value of one of those, or NULL. */
rc_reading rc_rank_parse(const char *text);

/* As torchrun, Open MPI, MPICH or SLURM set it in the environment. Unknown outside such a job. */
rc_reading rc_rank(void);

/* Appends `pattern` with the rank, or else 0, in place of each "{rank}". */
void rc_rank_expand(rc_buffer *out, const char *pattern);

#endif
