#include "meter/cards.h"

void rc_cards_describe(rc_cards *cards)
{
    rc_card found[RC_MAX_GPUS];
    size_t count = rc_driver_list(found, RC_MAX_GPUS);
    cards->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!found[i].index.valid)
            continue;
        rc_card_view *view = &cards->views[cards->count++];
        view->card = found[i];
        view->index = (unsigned)found[i].index.value;
    }
}

void rc_cards_sample(rc_cards *cards)
{
    for (size_t i = 0; i < cards->count; i++) {
        rc_card_view *view = &cards->views[i];
        view->users.count = 0;
        view->has_list = rc_driver_card_users(view->index, &view->users) == RC_OK;
        view->load = rc_driver_card_load(view->index);
    }
}

void rc_cards_free(rc_cards *cards)
{
    for (size_t i = 0; i < RC_MAX_GPUS; i++)
        rc_array_free(&cards->views[i].users);
}

/* Whether a process that is not listed really holds nothing. */
static bool absence_is_proof(const rc_cards *cards, const rc_card_view *view)
{
    if (cards->ids_are_ours)
        return true;
    const rc_card_user *users = view->users.items;
    rc_process_state state;
    return rc_os_pids_are_global() &&
           (view->users.count == 0 || rc_os_process_look(users[0].pid, &state) == RC_OK);
}

static size_t listings(const rc_card_view *view, int64_t pid)
{
    size_t count = 0;
    for (size_t i = 0; i < view->users.count; i++)
        count += ((const rc_card_user *)view->users.items)[i].pid == pid;
    return count;
}

bool rc_card_lists(const rc_card_view *view, int64_t pid)
{
    return listings(view, pid) > 0;
}

/* By `tree`, or if that is NULL by `pid`. */
static rc_reading held(rc_cards *cards, const rc_card_view *view, const rc_tree *tree, int64_t pid)
{
    const rc_card_user *users = view->users.items;
    uint64_t bytes = 0;
    for (size_t i = 0; i < view->users.count; i++) {
        if (tree ? !rc_tree_find(tree, users[i].pid) : users[i].pid != pid)
            continue;
        if (!users[i].bytes.valid || listings(view, users[i].pid) > 1)
            return RC_UNKNOWN; /* twice: a sandbox gave several processes the same id */
        cards->ids_are_ours |= tree != NULL;
        bytes += users[i].bytes.value;
    }
    bool known = view->has_list && (bytes > 0 || absence_is_proof(cards, view));
    return known ? rc_known(bytes) : RC_UNKNOWN;
}

rc_reading rc_cards_held_by_tree(rc_cards *cards, size_t card, const rc_tree *tree)
{
    return held(cards, &cards->views[card], tree, 0);
}

rc_reading rc_cards_held_by_process(rc_cards *cards, int64_t pid)
{
    rc_reading bytes[RC_MAX_GPUS];
    for (size_t i = 0; i < cards->count; i++)
        bytes[i] = held(cards, &cards->views[i], NULL, pid);
    return cards->count ? rc_cards_sum(bytes, cards->count) : RC_UNKNOWN;
}

rc_reading rc_cards_sum(const rc_reading *bytes, size_t count)
{
    rc_reading sum = {0, count > 0};
    for (size_t i = 0; i < count; i++) {
        sum.value += bytes[i].value;
        sum.valid &= bytes[i].valid;
    }
    return sum.value > 0 ? rc_known(sum.value) : sum;
}
