/* The state of `reclaim run`. */
#ifndef RC_CLI_RUN_H
#define RC_CLI_RUN_H

#include "cli/commands.h"
#include "cli/rows.h"
#include "os/files.h"
#include "os/job.h"

/* Where the summary goes. Starts as {0}, which is nowhere. */
typedef struct {
    rc_buffer path;
    bool is_stream;
    rc_file stream;
} rc_summary_file;

typedef struct {
    /* As asked for. */
    char **command;
    rc_reading limit_bytes;
    rc_reading interval_ns;
    rc_reading grace_ns;
    bool waits_for_all;
    bool quiet;
    rc_rows rows;
    rc_summary_file summary;

    rc_job job;
    rc_tree tree;
    rc_cards cards;
    rc_tally whole;
    rc_gpu_tally gpu;
    rc_array ranks;           /* of rc_tally */
    rc_reading ceiling_bytes; /* the limit, or else the cgroup's or the machine's */
    rc_datum started;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cpu_ns;
    uint64_t sure_bytes; /* what the tree has certainly reached, in the last sample */
    bool stopped_at_limit;
    bool exact;
} rc_run;

/* Takes a sample, and adds it to the tallies. */
void rc_run_sample(rc_run *run);

/* Adds a row for the tree and one for each rank, with the samples since the last. */
void rc_run_add_rows(rc_run *run);

/* Samples until the job has ended, or has been stopped at the limit. */
void rc_run_follow(rc_run *run);

static inline int rc_run_status(const rc_run *run)
{
    return run->stopped_at_limit ? RC_EXIT_AT_LIMIT : run->job.status;
}

static inline double rc_run_seconds(const rc_run *run)
{
    return (double)(run->end_ns - run->start_ns) / 1e9;
}

/* The summary for people, on standard error. */
void rc_run_tell(const rc_run *run);

/* The summary as JSON. These say what is wrong, and return false. */

/* Checks, before the command starts, that it can be written. A NULL `pattern` is nowhere. */
bool rc_summary_open(rc_summary_file *file, const char *pattern);
bool rc_summary_is_not_log(const rc_summary_file *file, const rc_rows *log);
bool rc_summary_save(rc_summary_file *file, const rc_run *run);

#endif
