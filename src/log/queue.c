#include "log/queue.h"

#include "log/spell.h"
#include "log/writer.h"

#include <errno.h>

typedef struct {
    uint32_t name;
    uint32_t start;
    uint32_t length;
    bool ends_row;
} queued_cell;

/* Gives each of the first `count` names a slot that holds 0. NULL: out of memory. */
static uint32_t *clear_slots(rc_queue *queue, size_t count)
{
    if (!rc_array_reserve(&queue->slots, count, sizeof(uint32_t)))
        return NULL;
    return memset(queue->slots.items, 0, count * sizeof(uint32_t));
}

static rc_status out_of_memory(rc_problem *problem)
{
    return rc_problem_set(problem, RC_ERR_NOMEM, "there is no memory for a row of the log.");
}

static rc_status check_entry(const rc_entry *entry, rc_problem *problem)
{
    const char *name = entry->name;
    if (!name || !*name)
        return rc_problem_set(problem, RC_ERR_INVALID, "a column needs a name.");
    if (strcmp(name, RC_LOG_VERSION_COLUMN) == 0)
        return rc_problem_set(problem, RC_ERR_INVALID,
                              "'%s' is reserved for the log's version. Use another name.", name);
    if (strlen(name) > RC_LOG_MOST_NAME_BYTES)
        return rc_problem_set(problem, RC_ERR_LIMIT, "a column's name may take at most %d bytes.",
                              RC_LOG_MOST_NAME_BYTES);
    return RC_OK;
}

static void spell(rc_queue *queue, bool csv, const rc_entry *entry, uint32_t name, bool first,
                  bool last)
{
    rc_buffer *text = &queue->text;
    size_t start = text->length;
    if (csv) {
        rc_spell_csv(text, entry->value);
        ((queued_cell *)queue->cells.items)[queue->cells.count++] =
            (queued_cell){name, (uint32_t)start, (uint32_t)(text->length - start), last};
        return;
    }
    rc_buffer_add(text, first ? "{" : ",");
    rc_spell_json_name(text, entry->name, strlen(entry->name));
    rc_spell_json(text, entry->value);
    rc_buffer_add(text, last ? "}\n" : "");
}

static rc_status add_entries(rc_queue *queue, rc_logfile *log, const rc_entry *entries,
                             size_t count, rc_problem *problem)
{
    size_t start = queue->text.length;
    uint32_t *seen = clear_slots(queue, log->names.starts.count + count);
    if (!seen || !rc_array_reserve(&queue->cells, count, sizeof(queued_cell)))
        return out_of_memory(problem);
    for (size_t i = 0; i < count; i++) {
        const rc_entry *entry = &entries[i];
        rc_status status = check_entry(entry, problem);
        if (status != RC_OK)
            return status;
        uint32_t name = rc_names_add(&log->names, (rc_span){entry->name, strlen(entry->name)});
        if (name == RC_TABLE_ABSENT)
            return out_of_memory(problem);
        if (seen[name]++)
            return rc_problem_set(problem, RC_ERR_INVALID, "the row has two values called '%s'.",
                                  entry->name);
        bool huge =
            entry->value.kind >= RC_DATUM_TEXT && entry->value.length > RC_LOG_MOST_ROW_BYTES;
        if (!huge)
            spell(queue, log->csv, entry, name, i == 0, i + 1 == count);
        if (huge || queue->text.length - start > RC_LOG_MOST_ROW_BYTES)
            return rc_problem_set(problem, RC_ERR_LIMIT,
                                  "'%s' makes the row larger than 1 MiB. Save it to a file of its "
                                  "own, and log the file's name.",
                                  entry->name);
    }
    return queue->text.failed ? out_of_memory(problem) : RC_OK;
}

/* So that one row that was too wide doesn't use up the columns for those after it. */
static bool has_room(const rc_logfile *log, const rc_entry *entries, size_t count)
{
    size_t total = log->names.starts.count;
    if (count > RC_LOG_MOST_COLUMNS)
        return false;
    for (size_t i = 0, known = total; i < count && known + count > RC_LOG_MOST_COLUMNS; i++)
        total += entries[i].name && !rc_names_has(&log->names, entries[i].name);
    return total <= RC_LOG_MOST_COLUMNS;
}

rc_status rc_queue_add(rc_queue *queue, rc_logfile *log, const rc_entry *entries, size_t count,
                       bool keep, rc_problem *problem)
{
    if (!entries || !count)
        return rc_problem_set(problem, RC_ERR_INVALID, "a row needs at least one value.");
    if (!has_room(log, entries, count))
        return rc_problem_set(problem, RC_ERR_LIMIT, "a log may have at most %d columns.",
                              RC_LOG_MOST_COLUMNS);
    size_t text_length = queue->text.length;
    size_t cell_count = queue->cells.count;
    rc_status status = add_entries(queue, log, entries, count, problem);
    if (status == RC_OK && keep) {
        queue->rows++;
        return RC_OK;
    }
    queue->text.failed = false;
    rc_buffer_truncate(&queue->text, text_length);
    queue->cells.count = cell_count;
    return status;
}

size_t rc_queue_bytes(const rc_queue *queue)
{
    return queue->text.length + queue->cells.count * sizeof(queued_cell);
}

static size_t position_of(const rc_array *columns, uint32_t name)
{
    size_t at = 0;
    while (at < columns->count && ((const uint32_t *)columns->items)[at] != name)
        at++;
    return at;
}

/* The file's columns, and each new one before the next of its row that has a place. */
static void plan_columns(const rc_queue *queue, const rc_logfile *log, uint32_t *placed,
                         rc_array *out)
{
    const queued_cell *cells = queue->cells.items;
    uint32_t *columns = out->items;
    for (; out->count < log->columns.count; out->count++)
        placed[columns[out->count] = ((const uint32_t *)log->columns.items)[out->count]] = true;
    for (size_t i = 0; i < queue->cells.count; i++) {
        if (placed[cells[i].name])
            continue;
        size_t next = i;
        while (!placed[cells[next].name] && !cells[next].ends_row)
            next++;
        size_t at = position_of(out, cells[next].name);
        memmove(columns + at + 1, columns + at, (out->count++ - at) * sizeof *columns);
        placed[columns[at] = cells[i].name] = true;
    }
}

static void join_cells(rc_queue *queue, const rc_logfile *log, const rc_array *columns,
                       rc_buffer *lines)
{
    const queued_cell *cells = queue->cells.items;
    uint32_t *cell_of = clear_slots(queue, log->names.starts.count); /* counted from 1 */
    for (uint32_t i = 0; i < queue->cells.count; i++) {
        cell_of[cells[i].name] = i + 1;
        if (!cells[i].ends_row)
            continue;
        for (size_t at = 0; at < columns->count; at++) {
            uint32_t *cell = &cell_of[((const uint32_t *)columns->items)[at]];
            rc_buffer_append(lines, ",", at > 0);
            if (*cell)
                rc_buffer_append(lines, rc_buffer_text(&queue->text) + cells[*cell - 1].start,
                                 cells[*cell - 1].length);
            *cell = 0;
        }
        rc_buffer_add(lines, rc_logfile_line_end(log));
    }
}

static rc_status write_lines(rc_queue *queue, rc_logfile *log, const rc_array *columns,
                             rc_problem *problem)
{
    rc_buffer lines = {0};
    if (log->csv)
        join_cells(queue, log, columns, &lines);
    rc_status status = columns->count > log->columns.count
                           ? rc_logfile_widen(log, columns, &lines, problem)
                           : rc_logfile_append(log, log->csv ? &lines : &queue->text, problem);
    rc_buffer_free(&lines);
    if (status == RC_OK)
        rc_queue_clear(queue);
    return status;
}

/* A file in a folder that is not ours, or one mounted by itself into a container, can be appended
 * to but never replaced. Waiting would then lose every later row. */
static rc_status write_wider(rc_queue *queue, rc_logfile *log, const rc_array *columns,
                             rc_problem *problem)
{
    rc_problem cause;
    rc_status status = write_lines(queue, log, columns, &cause);
    if (status == RC_OK)
        return RC_OK;
    bool for_good = status == RC_ERR_DENIED || cause.error == EBUSY || cause.error == EROFS;
    bool narrow =
        for_good && log->columns.count && write_lines(queue, log, &log->columns, NULL) == RC_OK;
    rc_problem_set(problem, status, "%s%s", cause.text,
                   narrow ? " The values of new columns are left out; a .jsonl log would keep them."
                          : "");
    if (problem)
        problem->error = cause.error;
    return status;
}

rc_status rc_queue_write(rc_queue *queue, rc_logfile *log, rc_problem *problem)
{
    if (!log->csv)
        return write_lines(queue, log, &log->columns, problem);
    size_t name_count = log->names.starts.count;
    uint32_t *placed = clear_slots(queue, name_count);
    rc_array columns = {0};
    if (!placed || !rc_array_reserve(&columns, log->columns.count + name_count, sizeof(uint32_t)))
        return out_of_memory(problem);
    plan_columns(queue, log, placed, &columns);
    rc_status status = columns.count > log->columns.count
                           ? write_wider(queue, log, &columns, problem)
                           : write_lines(queue, log, &columns, problem);
    rc_array_free(&columns);
    return status;
}

void rc_queue_clear(rc_queue *queue)
{
    rc_buffer_truncate(&queue->text, 0);
    queue->rows = queue->cells.count = 0;
}

void rc_queue_free(rc_queue *queue)
{
    rc_buffer_free(&queue->text);
    rc_array_free(&queue->cells);
    rc_array_free(&queue->slots);
}
