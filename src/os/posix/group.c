#include "os/group.h"

#include <signal.h>
#include <unistd.h>

void rc_os_group_lead(void)
{
    setsid();
}

void rc_os_group_end(int64_t leader)
{
    if (leader > 1)
        killpg((pid_t)leader, SIGKILL);
}
