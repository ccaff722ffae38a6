/* Giving a CSV file more columns. The old cells are copied byte for byte into a new file, which
 * then takes the name: a reader has the old table or the new one, whenever it looks. */
#include "log/logfile.h"

#include "log/scan.h"
#include "log/spell.h"

#include <errno.h>

enum { STEP_BYTES = 1 << 16 };

/* Appends an old line with a cell for each new column: its name in the header, and else empty.
 * A line that was short stays short, and one that was long stays long. */
static void add_widened(const rc_logfile *log, const rc_array *columns, rc_span line, bool header,
                        rc_buffer *out)
{
    const uint32_t *old = log->columns.items;
    const uint32_t *wide = columns->items;
    size_t taken = 0;
    for (size_t i = 0; i < columns->count && (line.text || taken == log->columns.count); i++) {
        rc_buffer_append(out, ",", i > 0);
        rc_span cell;
        if (taken < log->columns.count && wide[i] == old[taken]) {
            taken += rc_line_take_cell(&line, &cell);
            rc_buffer_append(out, cell.text, cell.length);
        } else if (header) {
            rc_spell_csv(out, rc_datum_text(rc_names_get(&log->names, wide[i])));
        }
    }
    if (line.text) {
        rc_buffer_add(out, ",");
        rc_buffer_append(out, line.text, line.length);
    }
}

static int write_out(rc_file file, const rc_buffer *text)
{
    return text->failed ? ENOMEM : rc_os_file_write_quietly(file, text->data, text->length);
}

/* Returns an errno. */
static int copy_widened(const rc_logfile *log, const rc_array *columns, rc_scan *scan, rc_file to)
{
    rc_buffer text = {0};
    rc_buffer_append(&text, RC_BYTE_ORDER_MARK, scan->offset);
    int error = 0;
    rc_line line;
    for (bool header = true; !error && rc_scan_next(scan, &line);) {
        if (line.text.length)
            add_widened(log, columns, line.text, header, &text);
        header = header && !line.text.length;
        rc_buffer_append(&text, line.end.text, line.end.length);
        if (text.length >= STEP_BYTES) {
            error = write_out(to, &text);
            rc_buffer_truncate(&text, 0);
        }
    }
    error = error ? error : write_out(to, &text);
    rc_buffer_free(&text);
    return error;
}

static rc_status rewrite(rc_logfile *log, const rc_array *columns, const rc_buffer *lines,
                         rc_stamp *stamp, rc_problem *problem)
{
    static const char verb[] = "add a column to";
    rc_replacement draft;
    if (rc_os_replace_begin(log->path.data, &draft) != RC_OK)
        return rc_problem_from_errno(problem, rc_os_file_error(), verb, log->path.data);
    rc_os_file_copy_access(log->file, draft.file);
    uint64_t size = log->stamp.size_bytes;
    rc_scan scan = {log->file, true, rc_logfile_start(log, size), .size_bytes = size};
    int error = copy_widened(log, columns, &scan, draft.file);
    rc_scan_free(&scan);
    if (!error && !(error = write_out(draft.file, lines)))
        error = rc_os_file_stamp(draft.file, stamp);
    if (error || scan.status != RC_OK) {
        rc_os_replace_abandon(&draft);
        return error ? rc_problem_from_errno(problem, error, verb, log->path.data)
                     : rc_logfile_unreadable(log, scan.status, problem);
    }
    if (rc_os_replace_commit(&draft) != RC_OK)
        return rc_problem_from_errno(problem, rc_os_file_error(), verb, log->path.data);
    return RC_OK;
}

/* For a file with nothing in it yet, and for a stream, which can only be given a second header. */
static rc_status start_table(rc_logfile *log, const rc_buffer *header, const rc_buffer *lines,
                             rc_problem *problem)
{
    rc_buffer text = {.failed = lines->failed};
    rc_buffer_append(&text, header->data, header->length);
    rc_buffer_add(&text, rc_logfile_line_end(log));
    rc_buffer_append(&text, lines->data, lines->length);
    rc_status status = rc_logfile_append(log, &text, problem);
    rc_buffer_free(&text);
    return status;
}

rc_status rc_logfile_widen(rc_logfile *log, const rc_array *columns, const rc_buffer *lines,
                           rc_problem *problem)
{
    rc_buffer header = {0};
    add_widened(log, columns, (rc_span){log->header.data, log->header.length}, true, &header);
    rc_stamp stamp;
    rc_status status;
    if (header.failed || !rc_array_reserve(&log->columns, columns->count, sizeof(uint32_t)))
        status = rc_problem_from_errno(problem, ENOMEM, "write to", log->path.data);
    else if (log->stream || !log->columns.count)
        status = start_table(log, &header, lines, problem);
    else if ((status = rewrite(log, columns, lines, &stamp, problem)) == RC_OK)
        log->stamp = stamp;
    if (status != RC_OK) {
        rc_buffer_free(&header);
        return status;
    }
    rc_buffer_free(&log->header);
    log->header = header;
    log->columns.count = columns->count;
    memcpy(log->columns.items, columns->items, columns->count * sizeof(uint32_t));
    return RC_OK;
}
