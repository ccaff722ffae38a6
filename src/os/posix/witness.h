/* A signal doesn't say whether it was sent to us alone, and must be passed on, or to our whole
 * process group, and has reached the command already. A second SIGINT or SIGTERM cuts short many
 * a program's orderly end. So a sleeping process of ours stays in the group as a witness: what it
 * received too was not for us alone. */
#ifndef RC_OS_POSIX_WITNESS_H
#define RC_OS_POSIX_WITNESS_H

#include "os/posix/system.h"

/* All signals must be blocked. `arguments` is the end of main's argv. If this fails, there is no
 * witness, and it has seen nothing. */
void rc_witness_start(pid_t command, char *const *arguments);
void rc_witness_stop(void);

/* Whether `pid` is the witness. With `ended`, it is forgotten. */
bool rc_witness_is(pid_t pid, bool ended);

/* Whether the witness got the same signal from the same sender. It waits briefly for it. */
bool rc_witness_saw(const rc_signal *signal);

/* While we are stopped it stands by, and wakes us if the command alone is continued or killed. */
void rc_witness_stand_by(bool on);

/* Closes the descriptors above standard error: all but `spared`, or only the inheritable ones. */
void rc_close_descriptors(int spared, bool only_inheritable);

#endif
