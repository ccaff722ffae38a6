/* Nobody can restart Windows' peak counter, so there is nothing for a copy of the library to tell
 * the others, or for a program to tell `reclaim run`. */
#include "os/copies.h"
#include "os/spikes.h"
#include "os/windows/win32.h"

struct rc_spikes {
    bool unused;
};

static rc_spikes none;

/* Each thread of ours starts with this, so FreeLibrary can't take its code away. */
void rc_os_copies_join(void)
{
    HMODULE own;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       (void *)&none, &own);
}

void rc_os_copies_lock(void)
{
}

void rc_os_copies_unlock(void)
{
}

void rc_os_copies_tell(rc_highwater peak)
{
    (void)peak;
}

rc_highwater rc_os_copies_take(void)
{
    return rc_highwater_at(0);
}

rc_spikes *rc_os_spikes_open(void)
{
    return &none;
}

void rc_os_spikes_take(rc_spikes *spikes, rc_spike_visitor visit, void *context)
{
    (void)spikes, (void)visit, (void)context;
}
