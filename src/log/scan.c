#include "log/scan.h"

#include "log/spell.h"
#include "log/writer.h"

enum { STEP_BYTES = 1 << 14, LONGEST_LINE_BYTES = 4 * RC_LOG_MOST_ROW_BYTES };

/* The length of the quoted part that `text` starts with, or more than `length` if it is open. */
static size_t quoted_length(const char *text, size_t length)
{
    for (size_t at = 1; at < length; at++) {
        if (text[at] != '"')
            continue;
        if (at + 1 == length || text[at + 1] != '"')
            return at + 1;
        at++;
    }
    return length + 1;
}

/* Where the first `stop` outside quotes is: `length` if nowhere, and more if a quote is open.
 * Only a quote at the start of a cell counts. */
static size_t find_unquoted(const char *text, size_t length, char stop)
{
    size_t at = 0;
    while (at < length && text[at] != stop) {
        bool opens = text[at] == '"' && (at == 0 || text[at - 1] == ',');
        at += opens ? quoted_length(text + at, length - at) : 1;
    }
    return at;
}

static size_t find_line_end(const rc_scan *scan, const char *text, size_t length)
{
    const char *end = memchr(text, '\n', length);
    size_t at = end ? (size_t)(end - text) : length;
    return scan->csv && memchr(text, '"', at) ? find_unquoted(text, length, '\n') : at;
}

/* Starts the window at the next line, and makes it show more than `seen_bytes` of it. */
static bool slide(rc_scan *scan, size_t seen_bytes)
{
    size_t count = rc_min(STEP_BYTES + 2 * seen_bytes, scan->size_bytes - scan->offset);
    rc_buffer_truncate(&scan->window, 0);
    scan->used_bytes = 0;
    if (seen_bytes > LONGEST_LINE_BYTES)
        scan->status = RC_ERR_LIMIT;
    else if (!rc_buffer_reserve(&scan->window, count))
        scan->status = RC_ERR_NOMEM;
    else if (rc_os_file_read(scan->file, scan->offset, scan->window.data, count) != RC_OK)
        scan->status = RC_ERR_IO;
    else
        scan->window.length = count;
    return scan->status == RC_OK;
}

bool rc_scan_next(rc_scan *scan, rc_line *out)
{
    while (scan->status == RC_OK && scan->offset < scan->size_bytes) {
        const char *text = rc_buffer_text(&scan->window) + scan->used_bytes;
        size_t length = scan->window.length - scan->used_bytes;
        size_t end = find_line_end(scan, text, length);
        if (end >= length && scan->offset + length < scan->size_bytes) {
            slide(scan, length);
            continue;
        }
        size_t taken = rc_min(end + 1, length);
        size_t kept = end < length ? end - (end && text[end - 1] == '\r') : length;
        *out = (rc_line){{text, kept}, {text + kept, taken - kept}, end > length};
        scan->used_bytes += taken;
        scan->offset += taken;
        return true;
    }
    return false;
}

void rc_scan_free(rc_scan *scan)
{
    rc_buffer_free(&scan->window);
}

bool rc_line_take_cell(rc_span *rest, rc_span *cell)
{
    if (!rest->text)
        return false;
    size_t end = find_unquoted(rest->text, rest->length, ',');
    *cell = (rc_span){rest->text, rc_min(end, rest->length)};
    *rest =
        end < rest->length ? (rc_span){rest->text + end + 1, rest->length - end - 1} : (rc_span){0};
    return true;
}

void rc_cell_unquote(rc_span cell, rc_buffer *out)
{
    const char *end = cell.text + cell.length;
    cell = rc_span_trim(cell);
    if (cell.length && cell.text[0] == RC_TEXT_MARK) /* its last blanks are part of it */
        cell.length = (size_t)(end - cell.text);
    bool quoted = cell.length > 1 && cell.text[0] == '"' && rc_span_ends_with(cell, "\"");
    size_t at = quoted;
    at += at < cell.length && cell.text[at] == RC_TEXT_MARK;
    rc_buffer_truncate(out, 0);
    for (; at + quoted < cell.length; at += quoted && cell.text[at] == '"' ? 2 : 1)
        rc_buffer_append(out, cell.text + at, 1);
}
