/* The ranks of a parallel job whose launcher, such as mpirun or torchrun, is inside the tree. */
#ifndef RC_CLI_RANKS_H
#define RC_CLI_RANKS_H

#include "meter/tally.h"

/* Gives new members their ranks, and adds the tree's last sample to `ranks`, an array of rc_tally
 * in rising order. A rank stays there when its processes have ended. */
void rc_ranks_add(rc_array *ranks, rc_tree *tree, uint64_t now_ns);

#endif
