/* A process may hold several copies of this library: the program's, a plug-in's, Python's. The
 * system has one peak counter for all of them, so whichever restarts it tells the others where it
 * stood.
 *
 * Each copy stays loaded until the process ends, whatever is done with dlclose(): its threads may
 * be running, and the other copies write to it. */
#ifndef RC_OS_COPIES_H
#define RC_OS_COPIES_H

#include "base/highwater.h"

/* Runs by itself as the library is loaded, and does nothing after that. Code that starts a thread
 * and uses no scope calls it, so that a static link can't leave it out. */
void rc_os_copies_join(void);

/* One lock for all copies. It is taken only under RC_LOCK_METER, and so is free at a fork. */
void rc_os_copies_lock(void);
void rc_os_copies_unlock(void);

/* The caller of these two holds that lock. */
void rc_os_copies_tell(rc_highwater peak);
rc_highwater rc_os_copies_take(void); /* all that the others have told since the last call */

#endif
