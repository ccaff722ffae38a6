/* Reading a driver's list of the processes on a card, whose ids need not be ours. */
#ifndef RC_GPU_USERS_H
#define RC_GPU_USERS_H

#include "gpu/driver.h"

/* For a container, where NVIDIA's driver may list the host's ids, and one of those may happen to
 * equal an id of ours. They are taken as ours only if each is that of a process here that has
 * loaded CUDA. The caller holds RC_LOCK_DRIVER. */
bool rc_users_are_local(const rc_array *users);

/* How many times `pid` is in the list. */
size_t rc_users_listings(const rc_array *users, int64_t pid);

/* Sets the share of `pid`, and the largest other user. The share is unknown for a process that is
 * not listed, or is listed twice: a sandbox may give several processes the same id. */
void rc_users_find(const rc_array *users, int64_t pid, rc_card *card);

#endif
