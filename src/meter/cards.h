/* The machine's GPUs, and how much of each a tree of processes holds. */
#ifndef RC_METER_CARDS_H
#define RC_METER_CARDS_H

#include "gpu/driver.h"
#include "meter/tree.h"

typedef struct {
    rc_card card;
    unsigned index; /* nvidia-smi's */
    rc_card_load load;
    rc_array users; /* of rc_card_user */
    bool has_list;
    bool foreign_ids;     /* as for rc_driver_card_users */
    uint64_t slice_bytes; /* the size of the MIG slices that a tree has been seen on together */
} rc_card_view;

/* Starts as {0}, and lasts as long as the process. */
typedef struct {
    rc_card_view views[RC_MAX_GPUS];
    size_t count;
    bool ids_are_foreign; /* on any card, at the last sample */
    bool ids_are_ours;    /* the driver has been seen to list a process under the id that we know */
} rc_cards;

/* Finds the cards, and reads their names, sizes and use. The first call may take seconds. */
void rc_cards_describe(rc_cards *cards);

/* Reads their loads and users. */
void rc_cards_sample(rc_cards *cards);

/* The most that the tree can get of a card: under MIG, its slices. */
rc_reading rc_card_room(const rc_card_view *view);

bool rc_card_lists(const rc_card_view *view, int64_t pid);

/* What a card's users that are members of `tree` hold. Unknown if the driver doesn't tell, or may
 * know them by other ids, as in a container. */
rc_reading rc_cards_held_by_tree(rc_cards *cards, size_t card, const rc_tree *tree);

/* The same for one process, by the driver's id for it, on all cards together. */
rc_reading rc_cards_held_by_process(rc_cards *cards, int64_t pid);

/* Adds up the cards' figures. With one unknown, a sum of 0 is unknown too; any other is a lower
 * bound. Unknown if there are no cards. */
rc_reading rc_cards_sum(const rc_reading *bytes, size_t count);

#endif
