/* The loop of `reclaim run`: when to sample, and how to stop a tree at its limit. */
#include "cli/ranks.h"
#include "cli/run.h"
#include "cli/say.h"
#include "cli/words.h"
#include "os/dialect.h"
#include "os/os.h"
#include "text/units.h"

#define MS ((uint64_t)1000000)
#define SHORTEST_NS (10 * MS)
#define DEFAULT_INTERVAL_NS (100 * MS)
#define LONGEST_INTERVAL_NS (1000 * MS)
#define LONGEST_ROW_NS (10000 * MS)
#define DEFAULT_GRACE_NS (3000 * MS)
#define KILL_PATIENCE_NS (30000 * MS)

enum {
    PRICE = 290,             /* the interval is this many times a sample's cost: 0.35% of a core */
    CALM_ROUNDS = 20,        /* searches in a row that find nobody left to kill */
    COST_MEMORY = 16,        /* that cost is averaged over about so many samples */
    ROWS_BEFORE_THIN = 6000, /* a row lasts this share of the run: the first 10 min are whole */
    FASTEST_BYTES_PER_NS = 4 /* about as fast as pages can be faulted in */
};

void rc_run_sample(rc_run *run)
{
    rc_tree_sample(&run->tree);
    uint64_t now_ns = rc_os_now_ns();
    rc_tree_figures figures = rc_tree_add_up(&run->tree, RC_UNKNOWN);
    figures.cpu_ns = run->cpu_ns = rc_max(run->cpu_ns, figures.cpu_ns + run->job.cpu_ns);
    run->sure_bytes = figures.sure_bytes;
    rc_tally_add(&run->whole, figures, now_ns);
    rc_ranks_add(&run->ranks, &run->tree, now_ns);
    if (figures.processes > 0) {
        rc_cards_sample(&run->cards);
        rc_gpu_tally_add(&run->gpu, &run->cards, &run->tree, now_ns);
    }
}

void rc_run_add_rows(rc_run *run)
{
    rc_row_subject subject = {
        .pid = run->job.pid,
        .name = rc_word_base(run->command[0]),
        .limit_bytes = run->ceiling_bytes,
        .run_exact = run->end_ns ? rc_datum_flag(run->exact) : RC_NO_DATUM,
        .cards = &run->cards,
        .gpu = &run->gpu,
    };
    rc_rows_stamp(&run->rows);
    rc_rows_add(&run->rows, &subject, &run->whole);
    subject.is_rank = true;
    subject.run_exact = RC_NO_DATUM;
    subject.gpu = NULL;
    rc_tally *ranks = run->ranks.items;
    for (size_t i = 0; i < run->ranks.count; i++) {
        if (ranks[i].now.processes > 0)
            rc_rows_add(&run->rows, &subject, &ranks[i]);
        else
            rc_tally_next_stretch(&ranks[i]);
    }
}

/* Pacing */

typedef struct {
    uint64_t row_ns;   /* when the last row was due */
    uint64_t flush_ns; /* when the next flush is */
    uint64_t cpu_ns;   /* ours so far, apart from walks, which have a budget of their own */
    uint64_t cost_ns;  /* of a sample, lately */
    uint64_t growth_bytes;
} pace;

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return rc_max(least, rc_min(value, most));
}

static void note_cost(const rc_run *run, pace *pacing)
{
    uint64_t cpu_ns = rc_excess(rc_os_cpu_ns(), run->tree.walks.spent_ns);
    uint64_t cost_ns = pacing->cpu_ns ? rc_excess(cpu_ns, pacing->cpu_ns) : 0;
    pacing->cost_ns = (pacing->cost_ns * (COST_MEMORY - 1) + cost_ns) / COST_MEMORY;
    pacing->cpu_ns = cpu_ns;
}

/* The default stretches for a tree that is costly to sample. */
static uint64_t interval(const rc_run *run, const pace *pacing)
{
    return run->interval_ns.valid
               ? run->interval_ns.value
               : clamp(PRICE * pacing->cost_ns, DEFAULT_INTERVAL_NS, LONGEST_INTERVAL_NS);
}

static uint64_t row_length(const rc_run *run, const pace *pacing, uint64_t elapsed_ns)
{
    uint64_t least_ns = interval(run, pacing);
    return run->interval_ns.valid ? least_ns
                                  : clamp(elapsed_ns / ROWS_BEFORE_THIN, least_ns, LONGEST_ROW_NS);
}

/* Samples come sooner at the start, which is all there is of a short command, and near a limit. */
static uint64_t longest_nap(const rc_run *run, const pace *pacing, uint64_t elapsed_ns)
{
    uint64_t nap_ns = rc_min(interval(run, pacing), rc_max(SHORTEST_NS, elapsed_ns));
    if (!run->limit_bytes.valid)
        return nap_ns;
    uint64_t room_bytes = rc_excess(run->limit_bytes.value, run->whole.now.bytes);
    uint64_t safe_ns = room_bytes / FASTEST_BYTES_PER_NS;
    bool closing_in = pacing->growth_bytes > room_bytes / 16;
    return rc_min(nap_ns, rc_max(safe_ns, closing_in ? SHORTEST_NS : DEFAULT_INTERVAL_NS));
}

/* Returns when the next row is due. */
static uint64_t log_if_due(rc_run *run, pace *pacing)
{
    uint64_t now_ns = run->whole.now_ns;
    uint64_t elapsed_ns = now_ns - run->start_ns;
    uint64_t length_ns = row_length(run, pacing, elapsed_ns);
    if (now_ns < pacing->row_ns + length_ns)
        return pacing->row_ns + length_ns;
    bool fell_behind = now_ns >= pacing->row_ns + length_ns + length_ns / 2;
    pacing->row_ns = fell_behind ? now_ns : pacing->row_ns + length_ns;
    if (!rc_rows_have_room(&run->rows, 0)) /* the next row will be the longer for it */
        return pacing->row_ns + length_ns;
    rc_run_add_rows(run);
    if (now_ns >= pacing->flush_ns || run->rows.is_stream) {
        rc_rows_flush_or_warn(&run->rows, "The command goes on.");
        pacing->flush_ns = now_ns + rc_min(elapsed_ns / 4, LONGEST_INTERVAL_NS);
    }
    return pacing->row_ns + length_ns;
}

/* Stopping */

/* Returns how many are alive, less those that we may not signal. The newest go first. */
static size_t end_members(rc_run *run, bool force, bool thorough)
{
    rc_tree_search(&run->tree, thorough);
    size_t count = 0;
    const rc_member *members = run->tree.members.items;
    for (size_t i = run->tree.members.count; i > 0; i--)
        if (!members[i - 1].process.state.ended)
            count += rc_os_process_end(&members[i - 1].process, force) != RC_ERR_DENIED;
    return count;
}

/* Time to save its work, for as long as it doesn't go on growing. */
static void give_grace(rc_run *run)
{
    uint64_t grace_ns = run->grace_ns.valid ? run->grace_ns.value : DEFAULT_GRACE_NS;
    uint64_t until_ns = rc_os_now_ns() + grace_ns;
    uint64_t most_bytes =
        rc_max(run->whole.now.bytes, run->limit_bytes.value) + run->limit_bytes.value / 10;
    end_members(run, false, true);
    do {
        rc_os_job_wait(&run->job, rc_os_now_ns() + SHORTEST_NS);
        rc_run_sample(run);
    } while (run->whole.now.processes > 0 && run->whole.now.bytes <= most_bytes &&
             rc_os_now_ns() < until_ns);
}

/* A process may fork between being found and being killed. Its child then comes to us as an orphan,
 * so the search goes on until it finds nobody, and we have no child left. */
static void stop_tree(rc_run *run)
{
    run->stopped_at_limit = true;
    rc_say("%s reached %s, past the limit of %s. Stopping it.", rc_word_base(run->command[0]),
           rc_text_size(run->sure_bytes).text, rc_text_size(run->limit_bytes.value).text);
    if (rc_os_has_signals)
        give_grace(run);
    uint64_t until_ns = rc_os_now_ns() + KILL_PATIENCE_NS;
    for (int calm = 0; rc_os_now_ns() < until_ns;) {
        uint64_t reaped = run->job.reaped;
        bool found = end_members(run, true, calm % CALM_ROUNDS == CALM_ROUNDS - 1) > 0;
        rc_os_job_wait(&run->job, rc_os_now_ns() + MS / 2);
        calm = found || run->job.reaped != reaped ? 0 : calm + 1;
        if (calm >= CALM_ROUNDS && !rc_os_job_has_survivors())
            break;
    }
    rc_run_sample(run);
}

static bool is_over(rc_run *run)
{
    if (!run->job.ended)
        return false;
    if (!run->waits_for_all || run->job.interrupted)
        return true;
    if (run->whole.now.processes > 0)
        return false;
    rc_tree_search(&run->tree, true);
    return rc_tree_add_up(&run->tree, RC_UNKNOWN).processes == 0;
}

void rc_run_follow(rc_run *run)
{
    pace pacing = {.row_ns = run->start_ns};
    for (;;) {
        uint64_t before_bytes = run->whole.now.bytes;
        rc_run_sample(run);
        pacing.growth_bytes = rc_excess(run->whole.now.bytes, before_bytes);
        if (is_over(run))
            break;
        if (run->limit_bytes.valid && run->sure_bytes > run->limit_bytes.value) {
            stop_tree(run);
            break;
        }
        uint64_t row_due_ns = log_if_due(run, &pacing);
        note_cost(run, &pacing);
        uint64_t now_ns = run->whole.now_ns;
        uint64_t nap_ns = longest_nap(run, &pacing, now_ns - run->start_ns);
        rc_os_job_wait(&run->job, rc_min(row_due_ns, now_ns + nap_ns));
    }
    run->end_ns = run->whole.now_ns;
}
