#include "os/os.h"
#include "os/posix/spike_page.h"

#include <stdatomic.h>
#include <unistd.h>

enum { PID_BITS = 24, MOST_MONITORS = 4, MOST_ANCESTORS = 256 };

static rc_spikes *monitors[MOST_MONITORS];
static size_t monitor_count;

void rc_os_spikes_connect(void)
{
    static bool looked;
    if (looked)
        return;
    looked = true;
    rc_process_state ancestor = {.parent = getppid()};
    for (int i = 0; i < MOST_ANCESTORS && monitor_count < MOST_MONITORS; i++) {
        if (ancestor.parent == 0 || rc_os_process_look(ancestor.parent, &ancestor) != RC_OK)
            return;
        if ((monitors[monitor_count] = rc_system_find_spikes(&ancestor)))
            monitor_count++;
    }
}

void rc_os_spikes_post(uint64_t peak_bytes)
{
    for (size_t i = 0; i < monitor_count; i++) {
        uint64_t pid = (uint64_t)rc_os_pid();
        uint64_t post = peak_bytes / RC_KIB << PID_BITS | pid;
        _Atomic uint64_t *slot = &monitors[i]->slots[pid % RC_SPIKE_SLOTS];
        uint64_t held = atomic_load(slot);
        while (held < post && !atomic_compare_exchange_weak(slot, &held, post))
            continue;
        atomic_store(&monitors[i]->posted, 1);
    }
}

void rc_os_spikes_take(rc_spikes *spikes, rc_spike_visitor visit, void *context)
{
    if (!spikes || !atomic_exchange(&spikes->posted, 0))
        return;
    for (size_t i = 0; i < RC_SPIKE_SLOTS; i++) {
        uint64_t post = atomic_load(&spikes->slots[i]) ? atomic_exchange(&spikes->slots[i], 0) : 0;
        if (post)
            visit((int64_t)(post & ((1U << PID_BITS) - 1)), (post >> PID_BITS) * RC_KIB, context);
    }
}
