#include "cli/ranks.h"

#include "cli/words.h"
#include "log/rank.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 4096 }; /* a script may count RANK up for ever */

/* A variable that we have too, with the same value, was only inherited. */
static rc_reading rank_in(const rc_buffer *environment)
{
    for (const char *const *name = rc_rank_variables; *name; name++) {
        rc_reading rank = rc_rank_parse(rc_words_variable(environment, *name));
        rc_reading ours = rc_rank_parse(getenv(*name));
        if (rank.valid && (!ours.valid || ours.value != rank.value))
            return rank;
    }
    return RC_UNKNOWN;
}

static rc_reading rank_of(const rc_tree *tree, const rc_member *member)
{
    const rc_member *parent = rc_tree_find(tree, member->process.state.parent);
    if (parent && member->share.forked)
        return parent->rank;
    rc_buffer environment = {0};
    rc_os_process_environment(member->process.state.pid, &environment);
    rc_reading rank = rank_in(&environment);
    rc_buffer_free(&environment);
    return rank;
}

static void enrol(rc_array *ranks, uint64_t rank)
{
    size_t at = 0;
    while (at < ranks->count && ((rc_tally *)ranks->items)[at].rank.value < rank)
        at++;
    bool known = at < ranks->count && ((rc_tally *)ranks->items)[at].rank.value == rank;
    if (known || ranks->count == MOST_RANKS || !rc_array_push(ranks, sizeof(rc_tally)))
        return;
    rc_tally *tally = (rc_tally *)ranks->items + at;
    memmove(tally + 1, tally, (ranks->count - 1 - at) * sizeof *tally);
    *tally = (rc_tally){.rank = rc_known(rank)};
}

void rc_ranks_add(rc_array *ranks, rc_tree *tree, uint64_t now_ns)
{
    rc_member *members = tree->members.items;
    for (size_t i = 0; i < tree->members.count; i++)
        if (members[i].is_new && (members[i].rank = rank_of(tree, &members[i])).valid)
            enrol(ranks, members[i].rank.value);
    rc_tally *tallies = ranks->items;
    for (size_t i = 0; i < ranks->count; i++)
        rc_tally_add(&tallies[i], rc_tree_add_up(tree, tallies[i].rank), now_ns);
}
