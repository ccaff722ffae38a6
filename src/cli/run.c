/* `reclaim run`, from its options to its exit status. */
#include "cli/run.h"

#include "base/size.h"
#include "cli/say.h"
#include "log/rank.h"
#include "os/dialect.h"
#include "os/os.h"
#include "os/phrases.h"

#include <errno.h>

enum { LAST_ROW_PATIENCE_MS = 1000 };

static bool read_limit(const rc_call *call, rc_run *run)
{
    rc_os_limit system;
    rc_os_read_limit("", &system);
    run->ceiling_bytes = system.limit_bytes;
    const char *text = rc_call_value(call, "limit");
    if (!text)
        return true;
    uint64_t bytes;
    const char *cause = rc_size_parse_limit(text, system.limit_bytes, &bytes);
    if (cause) {
        rc_call_refuse(call, "can't use --limit %s: %s", text, cause);
        return false;
    }
    run->limit_bytes = run->ceiling_bytes = rc_known(bytes);
    return true;
}

static bool read_options(const rc_call *call, rc_run *run)
{
    run->command = call->operands;
    run->waits_for_all = rc_call_value(call, "wait");
    run->quiet = rc_call_value(call, "quiet");
    if (!run->command[0]) {
        rc_call_refuse(call, "run needs a command, as in: reclaim run -- python train.py");
        return false;
    }
    return read_limit(call, run) && rc_call_duration(call, "interval", &run->interval_ns) &&
           rc_call_duration(call, "grace", &run->grace_ns) &&
           rc_summary_open(&run->summary, rc_call_value(call, "summary")) &&
           rc_rows_open(&run->rows, rc_call_value(call, "log")) &&
           rc_summary_is_not_log(&run->summary, &run->rows);
}

/* While the command's process waits. The first row is what shows that the log can be written. */
static bool begin_measuring(rc_run *run)
{
    rc_status status = rc_tree_start(&run->tree, run->job.pid, true);
    if (status != RC_OK) {
        rc_say("can't read %s, so nothing can be measured: %s. See reclaim doctor.",
               rc_os_phrases.source, rc_status_text(status));
        return false;
    }
    run->tree.adopts = rc_os_job_owns;
    run->tree.lists = rc_os_job_list;
    run->tree.spikes = rc_os_spikes_open();
    run->tree.limit_bytes = run->limit_bytes;
    run->whole.rank = rc_rank();
    rc_cards_describe(&run->cards);
    rc_run_sample(run);
    rc_run_add_rows(run);
    if (!rc_rows_flush(&run->rows)) {
        rc_say("%s The command was not started.", run->rows.problem.text);
        return false;
    }
    /* That sample was of our own fork. */
    run->whole.peak.virtual_peak_bytes = 0;
    run->whole.trend = (rc_trend){0};
    return true;
}

/* The kernel hands over a process's highest size as it ends, however briefly it ran. That is the
 * exact peak if there was only one process, and we heard of each restart of its counter. */
static void end_measuring(rc_run *run)
{
    const rc_tree *tree = &run->tree;
    uint64_t seen_bytes = run->whole.peak.peak_bytes;
    bool counter_held =
        tree->heard_posts || run->job.peak_bytes + rc_member_tolerance() >= seen_bytes;
    run->exact = tree->joined == 1 && !run->job.peak_is_partial && run->job.ended && tree->spikes &&
                 !tree->counter_failed && counter_held && run->job.peak_bytes > 0;
    rc_tally_raise(&run->whole, run->job.peak_bytes);
    run->whole.stretch.inexact =
        !run->exact || run->whole.stretch.peak_bytes + rc_member_tolerance() < run->job.peak_bytes;
    if (rc_rows_have_room(&run->rows, LAST_ROW_PATIENCE_MS))
        rc_run_add_rows(run);
    else
        rc_say("nobody is reading the log, so its last row is lost.");
}

static int launch(rc_run *run)
{
    int error = rc_os_job_prepare(&run->job, run->command);
    if (error) {
        rc_say("can't make a process for %s: %s.", run->command[0], strerror(error));
        return RC_EXIT_OUR_FAULT;
    }
    if (!begin_measuring(run)) {
        rc_os_job_cancel(&run->job);
        return RC_EXIT_OUR_FAULT;
    }
    run->started = rc_datum_now();
    run->start_ns = rc_os_now_ns();
    error = rc_os_job_start(&run->job);
    if (!error)
        return 0;
    bool searched = error == ENOENT && !rc_os_folder_length(run->command[0]);
    rc_say("can't run %s: %s.", run->command[0], searched ? "command not found" : strerror(error));
    rc_run_sample(run);
    run->end_ns = run->whole.now_ns;
    rc_run_add_rows(run);
    rc_rows_close(&run->rows);
    /* An earlier run's summary must not pass for this one's. All that was measured is our fork. */
    run->whole.peak = (rc_tree_figures){0};
    rc_summary_save(&run->summary, run);
    rc_os_job_finish(&run->job);
    return run->job.status;
}

int rc_run_main(const rc_call *call)
{
    static rc_run run; /* it lasts as long as the process */
    if (!read_options(call, &run))
        return RC_EXIT_OUR_FAULT;
    int status = launch(&run);
    if (status)
        return status;
    rc_run_follow(&run);
    end_measuring(&run);
    /* Whatever happens to our files, the status is the command's. */
    rc_rows_close(&run.rows);
    rc_summary_save(&run.summary, &run);
    if (!run.quiet)
        rc_run_tell(&run);
    rc_say_shortage();
    rc_os_job_finish(&run.job);
    return rc_run_status(&run);
}
