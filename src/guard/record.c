#include "guard/record.h"

#include "os/guard.h"

#include <stdio.h>
#include <string.h>

#define LEAST_CHANGE_BYTES (4 * RC_MIB)

/* Behind RC_LOCK_GUARD. */
static rc_file kept = {-1};
static int64_t owner;
static uint64_t written_use_bytes;
static uint64_t written_limit_bytes;

void rc_record_keep_in(rc_file file)
{
    rc_os_lock(RC_LOCK_GUARD);
    kept = file;
    owner = file.handle < 0 ? 0 : rc_os_pid();
    written_use_bytes = 0;
    rc_os_unlock(RC_LOCK_GUARD);
}

static bool moved(uint64_t a, uint64_t b)
{
    return rc_max(a, b) - rc_min(a, b) >= LEAST_CHANGE_BYTES;
}

void rc_record_update(const rc_watch_state *state)
{
    uint64_t limit_bytes = state->bounds.limit_bytes;
    rc_os_lock(RC_LOCK_GUARD);
    if (owner == rc_os_pid() &&
        (moved(state->use_bytes, written_use_bytes) || moved(limit_bytes, written_limit_bytes))) {
        char line[RC_RECORD_BYTES];
        int length =
            snprintf(line, sizeof line, "{\"use\": %llu, \"limit\": %llu}",
                     (unsigned long long)state->use_bytes, (unsigned long long)limit_bytes);
        memset(line + length, ' ', sizeof line - (size_t)length);
        line[sizeof line - 1] = '\n';
        rc_os_overwrite(kept, 0, line, sizeof line);
        written_use_bytes = state->use_bytes;
        written_limit_bytes = limit_bytes;
    }
    rc_os_unlock(RC_LOCK_GUARD);
}
