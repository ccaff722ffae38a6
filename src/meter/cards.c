#include "meter/cards.h"

#include "gpu/users.h"

void rc_cards_describe(rc_cards *cards)
{
    rc_card found[RC_MAX_GPUS];
    cards->count = rc_driver_list(found, RC_MAX_GPUS);
    for (size_t i = 0; i < cards->count; i++) {
        cards->views[i].card = found[i];
        cards->views[i].index = (unsigned)found[i].index.value;
    }
}

void rc_cards_sample(rc_cards *cards)
{
    cards->ids_are_foreign = false;
    for (size_t i = 0; i < cards->count; i++) {
        rc_card_view *view = &cards->views[i];
        view->users.count = 0;
        view->has_list =
            rc_driver_card_users(view->index, &view->users, &view->foreign_ids) == RC_OK;
        view->load = rc_driver_card_load(view->index);
        cards->ids_are_foreign |= view->foreign_ids;
    }
    cards->ids_are_ours &= !cards->ids_are_foreign;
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

rc_reading rc_card_room(const rc_card_view *view)
{
    return view->card.sliced ? (rc_reading){view->slice_bytes, view->slice_bytes > 0}
                             : view->card.capacity_bytes;
}

bool rc_card_lists(const rc_card_view *view, int64_t pid)
{
    return rc_users_listings(&view->users, pid) > 0;
}

static void note_slices(rc_card_view *view, const rc_tree *tree)
{
    const rc_card_user *users = view->users.items;
    uint64_t seen = 0; /* a bit for each slice */
    uint64_t bytes = 0;
    for (size_t i = 0; i < view->users.count; i++) {
        uint64_t bit = (uint64_t)1 << users[i].slice % 64;
        if (!(seen & bit) && rc_tree_find(tree, users[i].pid)) {
            seen |= bit;
            bytes += users[i].slice_bytes.value;
        }
    }
    view->slice_bytes = rc_max(view->slice_bytes, bytes);
}

/* By `tree`, or if that is NULL by `pid`. */
static rc_reading held(rc_cards *cards, const rc_card_view *view, const rc_tree *tree, int64_t pid)
{
    if (tree && cards->ids_are_foreign)
        return RC_UNKNOWN;
    const rc_card_user *users = view->users.items;
    uint64_t bytes = 0;
    for (size_t i = 0; i < view->users.count; i++) {
        if (tree ? !rc_tree_find(tree, users[i].pid) : users[i].pid != pid)
            continue;
        if (!users[i].bytes.valid || rc_users_listings(&view->users, users[i].pid) > 1)
            return RC_UNKNOWN; /* twice: a sandbox gave several processes the same id */
        cards->ids_are_ours |= tree != NULL;
        bytes += users[i].bytes.value;
    }
    bool known = view->has_list && (bytes > 0 || absence_is_proof(cards, view));
    return known ? rc_known(bytes) : RC_UNKNOWN;
}

rc_reading rc_cards_held_by_tree(rc_cards *cards, size_t card, const rc_tree *tree)
{
    rc_card_view *view = &cards->views[card];
    rc_reading bytes = held(cards, view, tree, 0);
    if (view->card.sliced && bytes.value > 0)
        note_slices(view, tree);
    return bytes;
}

rc_reading rc_cards_held_by_process(rc_cards *cards, int64_t pid)
{
    rc_reading bytes[RC_MAX_GPUS] = {0};
    for (size_t i = 0; i < cards->count; i++)
        bytes[i] = held(cards, &cards->views[i], NULL, pid);
    return rc_cards_sum(bytes, cards->count);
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
