/* A process that can be ended with all that it starts. */
#ifndef RC_OS_GROUP_H
#define RC_OS_GROUP_H

#include "base/status.h"

/* Makes this process the leader of a new group, which Ctrl-C at the terminal doesn't reach. */
void rc_os_group_lead(void);

/* Kills the whole group, even if its leader has ended. The leader may be the caller. */
void rc_os_group_end(int64_t leader);

#endif
