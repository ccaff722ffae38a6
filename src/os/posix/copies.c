#include "os/copies.h"

#include "os/os.h"
#include "os/posix/hub.h"

static rc_hub *common = &rc_os_own_hub;
static rc_hub_member self;

/* Ahead of the program's own constructors, which may begin a scope. */
__attribute__((constructor(101))) void rc_os_copies_join(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    rc_hub *first = rc_system_find_hub();
    if (!first)
        return;
    rc_os_lock(RC_LOCK_METER);
    common = first;
    rc_os_copies_lock();
    self.next = common->members;
    common->members = &self;
    rc_os_copies_unlock();
    rc_os_unlock(RC_LOCK_METER);
}

void rc_os_copies_lock(void)
{
    pthread_mutex_lock(&common->lock);
}

void rc_os_copies_unlock(void)
{
    pthread_mutex_unlock(&common->lock);
}

void rc_os_copies_tell(rc_highwater peak)
{
    for (rc_hub_member *other = common->members; other; other = other->next)
        if (other != &self)
            rc_highwater_merge(&other->missed, peak);
}

rc_highwater rc_os_copies_take(void)
{
    rc_highwater missed = self.missed;
    self.missed = rc_highwater_at(0);
    return missed;
}
