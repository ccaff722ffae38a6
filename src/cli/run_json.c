/* The summary as a JSON file. docs/formats.md gives its fields. */
#include "cli/run.h"
#include "cli/say.h"
#include "log/rank.h"
#include "log/spell.h"
#include "os/appending.h"

#define FORMAT "reclaim-summary"

enum { VERSION = 1, MOST_OLD_BYTES = 16 << 20 };

/* Writing JSON */

/* Nothing comes between a bracket and the first item. */
static void separate(rc_buffer *out, const char *space)
{
    bool first = out->failed || strchr("[{", out->data[out->length - 1]);
    rc_buffer_printf(out, "%s%s", first ? "" : ",", first && *space == ' ' ? "" : space);
}

static void put_name(rc_buffer *out, const char *name)
{
    separate(out, "\n  ");
    rc_buffer_printf(out, "\"%s\": ", name);
}

static void put(rc_buffer *out, const char *name, rc_datum value)
{
    put_name(out, name);
    rc_spell_json(out, value);
}

/* One object of a list, on a line. */
static void put_item(rc_buffer *out, const rc_entry *entries, size_t count)
{
    separate(out, "\n    ");
    rc_buffer_add(out, "{");
    for (size_t i = 0; i < count; i++) {
        rc_buffer_printf(out, "%s\"%s\": ", i ? ", " : "", entries[i].name);
        rc_spell_json(out, entries[i].value);
    }
    rc_buffer_add(out, "}");
}

static rc_datum count(uint64_t number)
{
    return rc_datum_integer((int64_t)number);
}

static rc_datum unless_zero(uint64_t number)
{
    return number ? count(number) : RC_NO_DATUM;
}

static rc_datum growing(const rc_trend_verdict *verdict)
{
    return verdict->shape == RC_TREND_TOO_SHORT ? RC_NO_DATUM
                                                : rc_datum_flag(verdict->shape == RC_TREND_GROWING);
}

static rc_datum rate(const rc_trend_verdict *verdict)
{
    return verdict->shape == RC_TREND_TOO_SHORT
               ? RC_NO_DATUM
               : rc_datum_integer((int64_t)verdict->bytes_per_second);
}

/* The content */

static void put_outcome(rc_buffer *out, const rc_run *run)
{
    put(out, "format", rc_datum_text(FORMAT));
    put(out, "version", count(VERSION));
    put_name(out, "command");
    rc_buffer_add(out, "[");
    for (char **word = run->command; *word; word++) {
        separate(out, " ");
        rc_spell_json(out, rc_datum_text(*word));
    }
    rc_buffer_add(out, "]");
    put(out, "started", run->started);
    put(out, "rank", rc_datum_reading(run->whole.rank));
    put(out, "exit", rc_datum_integer(rc_run_status(run)));
    put(out, "signal", unless_zero((uint64_t)run->job.signal));
    put(out, "stopped_at_limit", rc_datum_flag(run->stopped_at_limit));
    put(out, "seconds", rc_datum_rounded(rc_run_seconds(run), 4));
    put(out, "cpu_seconds", rc_datum_rounded((double)run->cpu_ns / 1e9, 4));
    put(out, "processes", count(run->whole.peak.processes));
    put(out, "left_running", count(run->whole.now.processes));
}

static void put_memory(rc_buffer *out, const rc_run *run)
{
    rc_trend_verdict host = rc_trend_judge(&run->whole.trend);
    rc_trend_verdict gpu = rc_trend_judge(&run->gpu.trend);
    put(out, "host_peak_bytes", unless_zero(run->whole.peak.peak_bytes));
    put(out, "exact", rc_datum_flag(run->exact));
    put(out, "virtual_peak_bytes", unless_zero(run->whole.peak.virtual_peak_bytes));
    put(out, "growing", growing(&host));
    put(out, "growth_bytes_per_second", rate(&host));
    put(out, "trend", rc_datum_text(rc_trend_name(host.shape)));
    put(out, "limit_bytes", rc_datum_reading(run->ceiling_bytes));
    put(out, "seconds_to_limit",
        rc_datum_reading(rc_trend_seconds_left(&host, run->ceiling_bytes)));
    put(out, "gpu_peak_bytes", rc_datum_reading(rc_gpu_tally_peak(&run->gpu)));
    put(out, "gpu_growing", growing(&gpu));
    put(out, "gpu_growth_bytes_per_second", rate(&gpu));
}

static void put_cards(rc_buffer *out, const rc_run *run)
{
    put_name(out, "gpus");
    rc_buffer_add(out, "[");
    for (size_t i = 0; i < run->cards.count; i++) {
        const rc_card_tally *card = &run->gpu.cards[i];
        rc_entry entries[] = {
            {"index", count(run->cards.views[i].index)},
            {"name", rc_datum_text(run->cards.views[i].card.name)},
            {"peak_bytes", count(card->peak_bytes)},
            {"busy_percent", rc_datum_reading(rc_mean_read(card->busy_percent))},
            {"memory_busy_percent", rc_datum_reading(rc_mean_read(card->memory_busy_percent))},
        };
        if (card->peak_bytes > 0)
            put_item(out, entries, RC_COUNT(entries));
    }
    rc_buffer_add(out, "]");
}

static void put_ranks(rc_buffer *out, const rc_run *run)
{
    put_name(out, "ranks");
    rc_buffer_add(out, "[");
    const rc_tally *ranks = run->ranks.items;
    for (size_t i = 0; i < run->ranks.count; i++) {
        rc_trend_verdict verdict = rc_trend_judge(&ranks[i].trend);
        rc_entry entries[] = {
            {"rank", rc_datum_reading(ranks[i].rank)},
            {"host_peak_bytes", unless_zero(ranks[i].peak.peak_bytes)},
            {"growing", growing(&verdict)},
            {"growth_bytes_per_second", rate(&verdict)},
            {"trend", rc_datum_text(rc_trend_name(verdict.shape))},
        };
        put_item(out, entries, RC_COUNT(entries));
    }
    rc_buffer_add(out, "]");
}

/* The file */

static bool refuse(const rc_summary_file *file, const char *cause)
{
    rc_say("can't write the summary to %s: %s.", rc_buffer_text(&file->path), cause);
    return false;
}

static bool refuse_for_error(const rc_summary_file *file)
{
    return refuse(file, strerror(rc_os_file_error()));
}

/* Only an earlier summary is replaced: `--summary config.json` is a slip. */
static bool is_ours_to_replace(const rc_summary_file *file)
{
    rc_path_info info;
    if (rc_os_path_info(file->path.data, &info) != RC_OK || (info.is_file && !info.size_bytes))
        return true;
    if (info.is_folder)
        return refuse(file, "it is a folder");
    rc_buffer old = {0};
    bool ours = rc_os_path_read(file->path.data, MOST_OLD_BYTES, &old) == RC_OK &&
                strstr(rc_buffer_text(&old), "\"" FORMAT "\"");
    const char *cause = old.failed ? rc_status_text(RC_ERR_NOMEM)
                                   : "it holds something else, and was left as it is";
    rc_buffer_free(&old);
    return ours || refuse(file, cause);
}

static bool can_replace(const rc_summary_file *file)
{
    rc_replacement trial;
    if (rc_os_replace_begin(file->path.data, &trial) != RC_OK)
        return refuse_for_error(file);
    bool written = rc_os_file_write(trial.file, "{", 1) == RC_OK || refuse_for_error(file);
    rc_os_replace_abandon(&trial);
    return written;
}

bool rc_summary_open(rc_summary_file *file, const char *pattern)
{
    if (!pattern)
        return true;
    rc_rank_expand(&file->path, pattern);
    if (file->path.failed)
        return refuse(file, rc_status_text(RC_ERR_NOMEM));
    if (strcmp(pattern, "-") == 0)
        return refuse(file, "for standard output, write /dev/stdout");
    file->is_stream = rc_os_path_is_stream(file->path.data);
    if (file->is_stream) {
        int error = rc_os_stream_open(file->path.data, &file->stream);
        return !error || refuse(file, strerror(error));
    }
    return is_ours_to_replace(file) && can_replace(file);
}

static rc_stamp stamp_of(const char *path)
{
    rc_stamp stamp = {0};
    rc_file file;
    if (rc_os_file_open(path, RC_OPEN_READ, &file) == RC_OK)
        rc_os_file_stamp(file, &stamp);
    rc_os_file_close(&file);
    return stamp;
}

bool rc_summary_is_not_log(const rc_summary_file *file, const rc_rows *log)
{
    if (!file->path.data || file->is_stream || !log->writer || log->is_stream)
        return true;
    rc_stamp own = stamp_of(file->path.data);
    rc_stamp logs = stamp_of(rc_writer_path(log->writer));
    return !own.number || own.number != logs.number || own.device != logs.device ||
           refuse(file, "that is the log");
}

static bool save(const rc_summary_file *file, const rc_buffer *text)
{
    if (text->failed)
        return refuse(file, rc_status_text(RC_ERR_NOMEM));
    if (!file->is_stream && !is_ours_to_replace(file)) /* the command may have made it since */
        return false;
    rc_status status = file->is_stream
                           ? rc_os_file_write(file->stream, text->data, text->length)
                           : rc_os_path_replace(file->path.data, text->data, text->length);
    return status == RC_OK || refuse_for_error(file);
}

bool rc_summary_save(rc_summary_file *file, const rc_run *run)
{
    if (!file->path.data)
        return true;
    rc_buffer text = {0};
    rc_buffer_add(&text, "{");
    put_outcome(&text, run);
    put_memory(&text, run);
    put_cards(&text, run);
    put_ranks(&text, run);
    rc_buffer_add(&text, "\n}\n");
    bool saved = save(file, &text);
    rc_buffer_free(&text);
    return saved;
}
