/* Taking up a file that a kill, an editor or another writer may have had since we last did. */
#include "log/logfile.h"

#include "log/scan.h"
#include "log/writer.h"

#include <errno.h>

static rc_status refuse(const rc_logfile *log, const char *cause, rc_problem *problem)
{
    return rc_problem_set(problem, RC_ERR_PARSE,
                          "can't add rows to %s: %s. It was left as it is; choose another name.",
                          log->path.data, cause);
}

rc_status rc_logfile_unreadable(const rc_logfile *log, rc_status status, rc_problem *problem)
{
    if (status == RC_ERR_LIMIT)
        return refuse(log, "a line is too long for a log, or a quote is never closed", problem);
    int error = status == RC_ERR_NOMEM ? ENOMEM : rc_os_file_error();
    return rc_problem_from_errno(problem, error, "read", log->path.data);
}

size_t rc_logfile_start(const rc_logfile *log, uint64_t size_bytes)
{
    char start[sizeof RC_BYTE_ORDER_MARK - 1];
    bool found = size_bytes >= sizeof start &&
                 rc_os_file_read(log->file, 0, start, sizeof start) == RC_OK &&
                 memcmp(start, RC_BYTE_ORDER_MARK, sizeof start) == 0;
    return found ? sizeof start : 0;
}

static bool holds(rc_span text, const char *word)
{
    size_t length = strlen(word);
    for (size_t at = 0; at + length <= text.length; at++)
        if (memcmp(text.text + at, word, length) == 0)
            return true;
    return false;
}

static bool has_column(const rc_logfile *log, const char *name)
{
    const uint32_t *columns = log->columns.items;
    for (size_t i = 0; i < log->columns.count; i++)
        if (strcmp(rc_names_get(&log->names, columns[i]), name) == 0)
            return true;
    return false;
}

static bool read_header(rc_logfile *log, const rc_line *line)
{
    rc_buffer name = {0};
    bool fits = true;
    rc_span cell;
    for (rc_span rest = line->text; fits && rc_line_take_cell(&rest, &cell);) {
        rc_cell_unquote(cell, &name);
        uint32_t number = rc_names_add(&log->names, (rc_span){rc_buffer_text(&name), name.length});
        fits =
            !name.failed && number != RC_TABLE_ABSENT && rc_array_push_u32(&log->columns, number);
    }
    rc_buffer_free(&name);
    rc_buffer_append(&log->header, line->text.text, line->text.length);
    return fits && !log->header.failed;
}

/* Whether the brackets of a line of JSON are all closed. */
static bool is_closed(rc_span line)
{
    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < line.length; i++) {
        char c = line.text[i];
        if (in_string && c == '\\')
            i++;
        else if (c == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (size_t)((c == '{') - (c == '}'));
    }
    return depth == 0 && !in_string && rc_span_ends_with(rc_span_trim(line), "}");
}

/* Whether a file of one unfinished line may be what a kill left of our first write. */
static bool is_torn_start(const rc_logfile *log, const rc_line *line)
{
    if (line->end.length)
        return false;
    if (!log->csv)
        return line->text.text[0] == '{' && !is_closed(line->text);
    for (size_t i = 0; i < line->text.length; i++) {
        char c = line->text.text[i];
        bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
        if (!letter && !(c >= '0' && c <= '9') && c != '_' && c != ',' && c != '/')
            return false;
    }
    return true;
}

/* Why no row may be added to a file that starts with this line, or NULL. */
static const char *objection(const rc_logfile *log, rc_span line)
{
    const char *signature = rc_buffer_text(&log->signature);
    if (line.length && memchr(line.text, '\0', line.length))
        return "it is not UTF-8 text";
    if (log->csv ? has_column(log, RC_LOG_VERSION_COLUMN)
                 : holds(line, "\"" RC_LOG_VERSION_COLUMN "\":"))
        return "a later release of reclaim wrote it";
    if (!log->csv) {
        line = rc_span_trim(line);
        bool ours = line.length && line.text[0] == '{' && holds(line, signature);
        return ours ? NULL : "its first line is not a row of this kind of log";
    }
    if (log->columns.count == 1 && (holds(line, ";") || holds(line, "\t")))
        return "it was saved with semicolons or tabs in place of commas";
    if (holds(line, "\r") && !holds(line, "\""))
        return "its lines end in carriage returns alone";
    bool ours =
        log->columns.count <= RC_LOG_MOST_COLUMNS && (!*signature || has_column(log, signature));
    return ours ? NULL : "its first line is not the header of this kind of log";
}

static bool is_whole(const rc_logfile *log, const rc_line *line)
{
    if (!log->csv)
        return is_closed(line->text);
    size_t count = 0;
    rc_span last = {0};
    for (rc_span rest = line->text; rc_line_take_cell(&rest, &last);)
        count++;
    if (line->in_quotes || count != log->columns.count)
        return false;
    const char *name = rc_names_get(&log->names, ((uint32_t *)log->columns.items)[count - 1]);
    return rc_cell_is_whole((rc_span){name, strlen(name)}, rc_span_trim(last));
}

/* It may be something that the user typed, so it is not simply cut off. */
static rc_status set_aside(rc_logfile *log, rc_span torn, uint64_t size_bytes, rc_problem *problem)
{
    rc_buffer path = {0};
    rc_buffer_printf(&path, "%s.torn", log->path.data);
    rc_file file = RC_NO_FILE;
    int error = path.failed ? ENOMEM : 0;
    if (!error && (rc_os_file_open(path.data, RC_OPEN_APPEND, &file) != RC_OK ||
                   rc_os_sync_parent(path.data) != RC_OK))
        error = rc_os_file_error();
    if (!error && !(error = rc_os_file_write_quietly(file, torn.text, torn.length)))
        error = rc_os_file_write_quietly(file, "\n", 1);
    if (!error && (rc_os_file_sync(file) != RC_OK ||
                   rc_os_file_truncate(log->file, size_bytes - torn.length) != RC_OK))
        error = rc_os_file_error();
    rc_os_file_close(&file);
    rc_buffer_free(&path);
    return error ? rc_problem_from_errno(problem, error, "mend the last line of", log->path.data)
                 : RC_OK;
}

static rc_status mend(rc_logfile *log, const rc_line *last, uint64_t size_bytes, bool whole,
                      rc_problem *problem)
{
    if (!whole)
        return set_aside(log, last->text, size_bytes, problem);
    const char *end = rc_span_ends_with(last->text, "\r") ? "\n" : rc_logfile_line_end(log);
    int error = rc_os_file_write_quietly(log->file, end, strlen(end));
    return error ? rc_problem_from_errno(problem, error, "write to", log->path.data) : RC_OK;
}

static void forget(rc_logfile *log)
{
    log->stamp = (rc_stamp){0};
    log->columns.count = 0;
    log->crlf = false;
    rc_buffer_free(&log->header);
}

static rc_status take_first_line(rc_logfile *log, const rc_line *line, uint64_t size_bytes,
                                 rc_problem *problem)
{
    forget(log);
    if (is_torn_start(log, line))
        return mend(log, line, size_bytes, false, problem);
    if (log->csv && !read_header(log, line))
        return rc_logfile_unreadable(log, RC_ERR_NOMEM, problem);
    log->crlf = line->end.length > 1;
    const char *cause = objection(log, line->text);
    if (!cause && line->in_quotes)
        cause = "a quote in its first line is never closed";
    if (cause)
        return refuse(log, cause, problem);
    return line->end.length ? RC_OK : mend(log, line, size_bytes, true, problem);
}

/* Whether all that happened to the file is that lines were added. */
static bool only_grew(const rc_logfile *log, const rc_stamp *now, const rc_line *first)
{
    char last = 0;
    return now->number == log->stamp.number && now->size_bytes > log->stamp.size_bytes &&
           log->stamp.size_bytes > 0 &&
           (!log->csv || rc_span_is(first->text, rc_buffer_text(&log->header))) &&
           rc_os_file_read(log->file, log->stamp.size_bytes - 1, &last, 1) == RC_OK && last == '\n';
}

static rc_status catch_up(rc_logfile *log, const rc_stamp *now, rc_problem *problem)
{
    uint64_t size = now->size_bytes;
    rc_scan scan = {log->file, log->csv, rc_logfile_start(log, size), .size_bytes = size};
    rc_status status = RC_OK;
    rc_line line;
    bool found = rc_scan_next(&scan, &line);
    while (found && !line.text.length)
        found = rc_scan_next(&scan, &line);
    if (!found) {
        forget(log);
    } else if (only_grew(log, now, &line)) {
        scan.offset = log->stamp.size_bytes;
        scan.used_bytes = scan.window.length;
    } else {
        status = take_first_line(log, &line, size, problem);
    }
    while (status == RC_OK && rc_scan_next(&scan, &line))
        if (!line.end.length)
            status = mend(log, &line, size, is_whole(log, &line), problem);
    if (status == RC_OK && scan.status != RC_OK)
        status = rc_logfile_unreadable(log, scan.status, problem);
    rc_scan_free(&scan);
    return status;
}

rc_status rc_logfile_enter(rc_logfile *log, rc_problem *problem)
{
    rc_stamp now = log->stamp;
    int error = 0;
    if (!log->stream)
        error = rc_os_file_take_turn(log->path.data, &log->file, &now);
    else if (log->file.handle < 0)
        error = rc_os_stream_open(log->path.data, &log->file);
    if (error)
        return rc_problem_from_errno(problem, error, "write to", log->path.data);
    if (memcmp(&now, &log->stamp, sizeof now) == 0)
        return RC_OK;
    rc_status status = catch_up(log, &now, problem);
    error = status == RC_OK ? rc_os_file_stamp(log->file, &log->stamp) : 0;
    if (error)
        status = rc_problem_from_errno(problem, error, "read", log->path.data);
    if (status != RC_OK)
        forget(log);
    return status;
}

void rc_logfile_leave(rc_logfile *log)
{
    if (!log->stream)
        rc_os_file_close(&log->file);
}

rc_status rc_logfile_append(rc_logfile *log, const rc_buffer *lines, rc_problem *problem)
{
    int error =
        lines->failed ? ENOMEM : rc_os_file_write_quietly(log->file, lines->data, lines->length);
    if (!log->stream) {
        /* If either fails, the old stamp makes the next turn look at the file again. */
        if (error)
            rc_os_file_truncate(log->file, log->stamp.size_bytes);
        else
            rc_os_file_stamp(log->file, &log->stamp);
    }
    return error ? rc_problem_from_errno(problem, error, "write to", log->path.data) : RC_OK;
}

void rc_logfile_free(rc_logfile *log)
{
    rc_os_file_close(&log->file);
    rc_buffer_free(&log->path);
    rc_buffer_free(&log->signature);
    rc_buffer_free(&log->header);
    rc_array_free(&log->columns);
    rc_names_free(&log->names);
}
