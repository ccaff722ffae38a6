#include "gpu/users.h"

#include "os/os.h"
#include "os/processes.h"

enum { REMEMBERED = 64 };

/* Those found to have loaded CUDA, so that each is read only once. */
static struct {
    int64_t pid;
    uint64_t start_ticks;
} computing[REMEMBERED];
static size_t next_slot;

static bool may_compute(int64_t pid)
{
    if (pid == rc_os_pid())
        return rc_os_library_find(rc_os_cuda_library) != NULL;
    rc_process_state state;
    if (rc_os_process_look(pid, &state) != RC_OK)
        return false;
    for (size_t i = 0; i < REMEMBERED; i++)
        if (computing[i].pid == pid && computing[i].start_ticks == state.start_ticks)
            return true;
    rc_reading loaded = rc_os_process_has_library("", pid, "libcuda.so");
    if (loaded.valid && !loaded.value)
        return false;
    computing[next_slot].pid = pid;
    computing[next_slot].start_ticks = state.start_ticks;
    next_slot = (next_slot + 1) % REMEMBERED;
    return true;
}

bool rc_users_are_local(const rc_array *users)
{
    const rc_card_user *each = users->items;
    for (size_t i = 0; i < users->count; i++)
        if (each[i].pid != 0 && !may_compute(each[i].pid)) /* 0 stands for any process outside */
            return false;
    return true;
}

size_t rc_users_listings(const rc_array *users, int64_t pid)
{
    size_t count = 0;
    for (size_t i = 0; i < users->count; i++)
        count += ((const rc_card_user *)users->items)[i].pid == pid;
    return count;
}

void rc_users_find(const rc_array *users, int64_t pid, rc_card *card)
{
    const rc_card_user *each = users->items;
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < users->count; i++) {
        if (each[i].pid == pid) {
            card->own_bytes = rc_users_listings(users, pid) == 1 ? each[i].bytes : RC_UNKNOWN;
        } else if (each[i].bytes.valid && each[i].bytes.value > most_bytes) {
            most_bytes = each[i].bytes.value;
            card->largest_other_pid = each[i].pid;
        }
    }
}
