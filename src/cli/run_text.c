/* The summary of a run, for people. */
#include "cli/run.h"
#include "cli/say.h"
#include "cli/words.h"
#include "text/growth.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_RANKS_NAMED = 8 };

static void add_title(rc_sheet *sheet, const rc_run *run)
{
    rc_buffer text = {0};
    rc_buffer_printf(&text, "%s ", rc_word_base(run->command[0]));
    if (run->whole.rank.valid)
        rc_buffer_printf(&text, "(rank %" PRIu64 ") ", run->whole.rank.value);
    const char *cause = rc_os_job_cause(&run->job);
    if (run->stopped_at_limit)
        rc_buffer_add(&text, "was stopped at the limit");
    else if (run->job.signal)
        rc_buffer_printf(&text, "ended by signal %d (%s)", run->job.signal, cause);
    else if (cause)
        rc_buffer_printf(&text, "ended with status 0x%X (%s)", (unsigned)run->job.status, cause);
    else
        rc_buffer_printf(&text, "exited with %d", run->job.status);
    rc_sheet_title(sheet, "reclaim: %s after %s, with %s of CPU", rc_buffer_text(&text),
                   rc_text_duration(rc_run_seconds(run)).text,
                   rc_text_duration((double)run->cpu_ns / 1e9).text);
    rc_buffer_free(&text);
}

static void add_host(rc_sheet *sheet, const rc_run *run)
{
    const rc_tree_figures *peak = &run->whole.peak;
    rc_buffer text = {0};
    rc_buffer_printf(&text, "peak %s (%s", rc_text_size(peak->peak_bytes).text,
                     run->exact ? "exact" : "sampled");
    if (peak->processes > 1)
        rc_buffer_printf(&text, "; up to %" PRIu64 " processes, shared pages once",
                         peak->processes);
    rc_buffer_add(&text, ")");
    if (peak->file_bytes > rc_max(peak->peak_bytes / 2, 512 * RC_MIB))
        rc_buffer_printf(&text, ", %s of it mapped files", rc_text_size(peak->file_bytes).text);
    if (peak->virtual_peak_bytes)
        rc_buffer_printf(&text, ", virtual %s", rc_text_size(peak->virtual_peak_bytes).text);
    rc_sheet_note(sheet, "RAM", "%s", rc_buffer_text(&text));
    rc_buffer_free(&text);
}

static void add_leak(rc_sheet *sheet, const char *what, const rc_trend_verdict *verdict,
                     rc_reading limit_bytes)
{
    rc_reading left = rc_trend_seconds_left(verdict, limit_bytes);
    rc_phrase rate = rc_text_rate(verdict->bytes_per_second);
    if (left.value > 0)
        rc_sheet_note(sheet, "trend", "%s is growing by %s, and would reach the limit of %s in %s",
                      what, rate.text, rc_text_reading(limit_bytes).text,
                      rc_text_span((double)left.value).text);
    else
        rc_sheet_note(sheet, "trend", "%s is growing by %s", what, rate.text);
}

static void add_trend(rc_sheet *sheet, const rc_run *run)
{
    static const char *const shapes[] = {
        [RC_TREND_FLAT] = "no leak in RAM: it is flat",
        [RC_TREND_LEVELLED] = "no steady leak in RAM: it rose, and is levelling off",
        [RC_TREND_SAWTOOTH] = "no steady leak in RAM: it rises and falls back",
    };
    rc_trend_verdict verdict = rc_trend_judge(&run->whole.trend);
    if (verdict.shape == RC_TREND_GROWING)
        add_leak(sheet, "RAM", &verdict, run->ceiling_bytes);
    else if (verdict.shape != RC_TREND_TOO_SHORT)
        rc_sheet_note(sheet, "trend", "%s", shapes[verdict.shape]);
    else
        rc_sheet_note(sheet, "trend", "too short to judge: that takes %d s and %d samples",
                      RC_TREND_LEAST_SECONDS, RC_TREND_LEAST_POINTS);
}

static void add_card(rc_sheet *sheet, const rc_card_view *view, const rc_card_tally *card)
{
    char label[32];
    (void)snprintf(label, sizeof label, "GPU %u", view->index);
    rc_buffer text = {0};
    rc_buffer_printf(&text, "peak %s (sampled)",
                     rc_text_share(card->peak_bytes, rc_card_room(view)).text);
    rc_reading busy = rc_mean_read(card->busy_percent);
    rc_reading memory_busy = rc_mean_read(card->memory_busy_percent);
    if (busy.valid)
        rc_buffer_printf(&text, "; the card was %" PRIu64 "%% busy", busy.value);
    if (busy.valid && memory_busy.valid)
        rc_buffer_printf(&text, ", its memory %" PRIu64 "%%", memory_busy.value);
    rc_sheet_note(sheet, label, "%s", rc_buffer_text(&text));
    rc_buffer_free(&text);
}

/* Returns the size of the cards that were used. */
static rc_reading add_cards(rc_sheet *sheet, const rc_run *run)
{
    rc_reading capacity_bytes = rc_known(0);
    for (size_t i = 0; i < run->cards.count; i++) {
        const rc_card_view *view = &run->cards.views[i];
        if (run->gpu.cards[i].peak_bytes == 0)
            continue;
        add_card(sheet, view, &run->gpu.cards[i]);
        capacity_bytes.value += rc_card_room(view).value;
        capacity_bytes.valid &= rc_card_room(view).valid;
    }
    if (run->cards.count > 0 && run->gpu.peak_bytes == 0)
        rc_sheet_note(sheet, "GPU", "%s",
                      rc_gpu_tally_peak(&run->gpu).valid
                          ? "no use seen"
                          : "n/a: the driver did not list the command; see reclaim doctor");
    return capacity_bytes;
}

static void add_ranks(rc_sheet *sheet, const rc_run *run)
{
    const rc_tally *ranks = run->ranks.items;
    size_t leaking = 0;
    for (size_t i = 0; i < run->ranks.count; i++) {
        rc_trend_verdict verdict = rc_trend_judge(&ranks[i].trend);
        if (verdict.shape != RC_TREND_GROWING || ++leaking > MOST_RANKS_NAMED)
            continue;
        char label[32];
        (void)snprintf(label, sizeof label, "rank %" PRIu64, ranks[i].rank.value);
        rc_sheet_note(sheet, label, "growing by %s, peak %s",
                      rc_text_rate(verdict.bytes_per_second).text,
                      rc_text_size(ranks[i].peak.peak_bytes).text);
    }
    if (leaking > 0)
        rc_sheet_note(sheet, "ranks", "%zu of %zu growing", leaking, run->ranks.count);
}

static void add_remarks(rc_sheet *sheet, const rc_run *run)
{
    uint64_t peak_bytes = run->whole.peak.peak_bytes;
    uint64_t left = run->whole.now.processes;
    if (!run->stopped_at_limit && run->limit_bytes.valid && peak_bytes > run->limit_bytes.value)
        rc_sheet_note(sheet, "limit", "it went past %s too briefly to be stopped",
                      rc_text_size(run->limit_bytes.value).text);
    if (left > 0)
        rc_sheet_note(sheet, "left", "%" PRIu64 " %s still running%s", left,
                      left == 1 ? "process is" : "processes are",
                      run->waits_for_all || run->stopped_at_limit ? "" : "; --wait follows such");
}

void rc_run_tell(const rc_run *run)
{
    rc_sheet sheet = {0};
    add_title(&sheet, run);
    add_host(&sheet, run);
    rc_reading capacity_bytes = add_cards(&sheet, run);
    add_trend(&sheet, run);
    rc_trend_verdict gpu = rc_trend_judge(&run->gpu.trend);
    if (gpu.shape == RC_TREND_GROWING)
        add_leak(&sheet, "GPU memory", &gpu, capacity_bytes);
    add_ranks(&sheet, run);
    add_remarks(&sheet, run);
    rc_say_sheet(&sheet);
}
