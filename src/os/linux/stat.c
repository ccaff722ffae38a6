#include "os/linux/stat.h"

#include "os/os.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields, numbered as in proc(5). */
enum {
    STATE = 3,
    PARENT = 4,
    FLAGS = 9,
    MINOR_FAULTS = 10,
    CHILDREN_MINOR_FAULTS = 11,
    MAJOR_FAULTS = 12,
    FIRST_TIME = 14,
    LAST_TIME = 17,
    THREADS = 20,
    START = 22,
    VIRTUAL = 23,
    RESIDENT = 24,
    IGNORED_SIGNALS = 33,
    EXIT_SIGNAL = 38,
    ENVIRONMENT_END = 51,
    FIELDS = 52
};

enum { FORKED_FLAG = 0x40 }; /* PF_FORKNOEXEC */

static void fill_state(const uint64_t *fields, char letter, rc_process_state *out)
{
    out->parent = (int64_t)fields[PARENT];
    out->start_ticks = fields[START];
    out->stopped = letter == 'T';
    out->forked = fields[FLAGS] & FORKED_FLAG;
    out->may_have_had_child =
        fields[CHILDREN_MINOR_FAULTS] > 0 || (fields[IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1);
    out->program = fields[ENVIRONMENT_END];
    out->faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS];
    uint64_t tick_ns = RC_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    for (int i = FIRST_TIME; i <= LAST_TIME; i++)
        out->cpu_ns += fields[i] * tick_ns;
    out->virtual_bytes = fields[VIRTUAL];
    out->rough_resident_bytes = fields[RESIDENT] * rc_os_page_bytes();
}

/* The name may hold anything, so fields are counted from its last parenthesis. */
rc_status rc_stat_parse(const char *text, rc_stat *out)
{
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || rest < name || !rest[1] || !rest[2])
        return RC_ERR_PARSE;
    *out = (rc_stat){.state.pid = strtoll(text, NULL, 10)};
    rc_process_state *state = &out->state;
    memcpy(state->name, name + 1, rc_min((size_t)(rest - name) - 1, sizeof state->name - 1));
    char letter = rest[2];
    rest += 3;
    uint64_t fields[FIELDS] = {0};
    int last = STATE;
    while (last + 1 < FIELDS && *rest == ' ')
        fields[++last] = strtoull(rest, &rest, 10);
    if (last < RESIDENT || (last == RESIDENT && !*rest))
        return RC_ERR_PARSE;
    fill_state(fields, letter, state);
    out->threads = fields[THREADS];
    out->is_thread = fields[EXIT_SIGNAL] == UINT64_MAX; /* written as -1 */
    out->thread_ended = letter == 'Z' || letter == 'X';
    state->ended = out->thread_ended && out->threads <= 1;
    return RC_OK;
}
