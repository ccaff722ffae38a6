#include "cli/rows.h"

#include "cli/say.h"
#include "os/appending.h"
#include "os/terminal.h"

#include <stdio.h>

enum { FIRST_COLUMNS = 14, CARD_COLUMNS = 4, NAME_BYTES = 40 };

typedef struct {
    rc_entry entries[FIRST_COLUMNS + CARD_COLUMNS * RC_MAX_GPUS];
    size_t count;
    char card_names[RC_MAX_GPUS][CARD_COLUMNS][NAME_BYTES];
} row;

bool rc_rows_open(rc_rows *rows, const char *path)
{
    rc_writer_options options = {.signature = "virtual_bytes"};
    if (!path)
        return true;
    if (rc_writer_open(path, options, &rows->writer, &rows->problem) != RC_OK) {
        rc_say("%s", rows->problem.text);
        return false;
    }
    path = rc_writer_path(rows->writer);
    rows->is_stream = rc_os_path_is_stream(path) && rc_os_stream_open(path, &rows->stream) == 0;
    return true;
}

bool rc_rows_have_room(const rc_rows *rows, int patience_ms)
{
    return !rows->is_stream || rc_os_stream_has_room(rows->stream, patience_ms);
}

void rc_rows_stamp(rc_rows *rows)
{
    rows->time = rc_datum_now();
}

static void put(row *out, const char *name, rc_datum value)
{
    out->entries[out->count++] = (rc_entry){name, value};
}

static rc_datum size(uint64_t bytes)
{
    return rc_datum_reading((rc_reading){bytes, bytes > 0}); /* no process has a size of 0 */
}

static void put_host(row *out, const rc_row_subject *subject, const rc_tally *tally, rc_datum time)
{
    put(out, "scope", rc_datum_text(subject->is_rank ? "rank" : "tree"));
    put(out, "rank", rc_datum_reading(tally->rank));
    put(out, "pid", rc_datum_integer(subject->pid));
    put(out, "name", rc_datum_text(subject->name));
    put(out, "processes", rc_datum_integer((int64_t)tally->now.processes));
    put(out, "virtual_bytes", size(tally->now.virtual_bytes));
    put(out, "limit_bytes", rc_datum_reading(subject->limit_bytes));
    put(out, "run_exact", subject->run_exact);
    put(out, "time", time);
    put(out, "seconds", rc_datum_rounded(rc_tally_seconds(tally), 4));
    put(out, "cpu_percent", rc_datum_rounded(rc_tally_cpu_percent(tally), 1));
    put(out, "host_bytes", size(tally->now.bytes));
    put(out, "host_peak_bytes", size(tally->stretch.peak_bytes));
    put(out, "exact", rc_datum_flag(!tally->stretch.inexact));
}

static void put_card(row *out, size_t card, const rc_card_view *view, const rc_gpu_tally *gpu)
{
    static const char *const endings[] = {"bytes", "peak_bytes", "busy_percent",
                                          "memory_busy_percent"};
    rc_reading values[CARD_COLUMNS] = {0};
    if (gpu) {
        values[0] = gpu->cards[card].bytes;
        values[1] = gpu->cards[card].stretch_peak_bytes;
        values[2] = view->load.busy_percent;
        values[3] = view->load.memory_busy_percent;
    }
    for (size_t i = 0; i < CARD_COLUMNS; i++) {
        char *name = out->card_names[card][i];
        (void)snprintf(name, NAME_BYTES, "gpu%u_%s", view->index, endings[i]);
        put(out, name, rc_datum_reading(values[i]));
    }
}

void rc_rows_add(rc_rows *rows, const rc_row_subject *subject, rc_tally *tally)
{
    if (rows->writer) {
        row out;
        out.count = 0;
        put_host(&out, subject, tally, rows->time);
        for (size_t i = 0; i < subject->cards->count; i++)
            put_card(&out, i, &subject->cards->views[i], subject->gpu);
        rc_writer_add(rows->writer, out.entries, out.count, NULL); /* the close tells of losses */
    }
    rc_tally_next_stretch(tally);
    if (subject->gpu)
        rc_gpu_tally_next_stretch(subject->gpu);
}

bool rc_rows_flush(rc_rows *rows)
{
    return !rows->writer || rc_writer_flush(rows->writer, &rows->problem) == RC_OK;
}

void rc_rows_flush_or_warn(rc_rows *rows, const char *consolation)
{
    if (rc_rows_flush(rows) || rows->warned)
        return;
    rows->warned = true;
    rc_say("%s %s", rows->problem.text, consolation);
}

bool rc_rows_close(rc_rows *rows)
{
    bool whole = rc_writer_close(rows->writer, &rows->problem) == RC_OK;
    rows->writer = NULL;
    if (!whole)
        rc_say("%s", rows->problem.text);
    return whole;
}
