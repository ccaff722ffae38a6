/* A process and its descendants, followed from outside. A member stays one when its parent ends. */
#ifndef RC_METER_TREE_H
#define RC_METER_TREE_H

#include "meter/member.h"
#include "meter/walks.h"
#include "os/spikes.h"

typedef struct {
    /* The caller may set these after rc_tree_start. */
    bool (*adopts)(int64_t pid); /* whether a child of this process is an orphan of the tree */
    rc_status (*lists)(rc_array *pids); /* all of the tree, where the system keeps a list */
    rc_spikes *spikes;
    rc_reading limit_bytes; /* walks are hurried while the tree may be above it */

    rc_array members; /* of rc_member, parents first; one that has ended is kept until reaped */
    uint64_t joined;  /* how many members there have ever been */
    uint64_t departed_peak_bytes; /* the highest post, at this sample, of a process that is gone */
    bool counter_failed;          /* as in rc_member, for any member ever */
    bool heard_posts;
    rc_walks walks;
    rc_reading newest_pids[2]; /* at the last sample, and the one before */
    uint64_t next_scan_ns;
} rc_tree;

/* With `is_fresh`, the process has no descendants yet. RC_ERR_GONE: there is no such process. */
rc_status rc_tree_start(rc_tree *tree, int64_t pid, bool is_fresh);
void rc_tree_free(rc_tree *tree);

/* Finds who has joined or left, reads every member, and walks their page tables if that is due. */
void rc_tree_sample(rc_tree *tree);

/* Brings only the list of members up to date. A thorough search looks at every process on the
 * machine, and is too slow to catch one that lives a millisecond. */
void rc_tree_search(rc_tree *tree, bool thorough);

rc_member *rc_tree_find(const rc_tree *tree, int64_t pid); /* NULL if it is no member */

typedef struct {
    uint64_t processes;  /* living */
    uint64_t bytes;      /* resident, shared pages once */
    uint64_t file_bytes; /* the part that is files' pages */
    uint64_t peak_bytes; /* since the sample before; an estimate unless exact */
    uint64_t sure_bytes; /* what it has certainly reached since then */
    bool exact;
    uint64_t virtual_bytes;
    uint64_t virtual_peak_bytes; /* the larger of that and any member's own peak */
    uint64_t cpu_ns;             /* of the members, and the children that they waited for */
} rc_tree_figures;

/* As of the last sample: for the members of a rank, or all if `rank` is unknown. */
rc_tree_figures rc_tree_add_up(const rc_tree *tree, rc_reading rank);

#endif
