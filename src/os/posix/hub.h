/* Where the copies of this library in one process meet. */
#ifndef RC_OS_POSIX_HUB_H
#define RC_OS_POSIX_HUB_H

#include "base/highwater.h"

#include <pthread.h>

/* Copies of different versions share these two, so a change to either needs a new number. */
#define RC_HUB_LAYOUT 100

typedef struct rc_hub_member {
    struct rc_hub_member *next;
    rc_highwater missed;
} rc_hub_member;

typedef struct {
    pthread_mutex_t lock;
    rc_hub_member *members;
} rc_hub;

/* Each system supplies these two. */

extern rc_hub rc_os_own_hub;

/* The hub of the copy that was loaded first, with this copy kept loaded for good; or NULL. */
rc_hub *rc_system_find_hub(void);

#endif
