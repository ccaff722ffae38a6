/* The public log. Its handle is a logger under another name. */
#include "log/log.h"
#include "api/error.h"

#include <stdlib.h>

static rc_status refuse(const char *why)
{
    return rc_problem_set(rc_last_problem(), RC_ERR_INVALID, "%s", why);
}

rc_status rc_log_open(const char *path, rc_log **out)
{
    if (!out)
        return refuse("rc_log_open() needs a place for the log, not NULL.");
    rc_logger *logger = NULL;
    rc_status status = path ? rc_logger_open(path, &logger, rc_last_problem())
                            : refuse("rc_log_open() needs the name of a file, not NULL.");
    *out = (rc_log *)logger;
    return status;
}

static rc_status convert(const rc_field *field, rc_entry *out)
{
    if (!field->name)
        return refuse("A field needs a name, not NULL.");
    out->name = field->name;
    switch (field->kind) {
    case RC_FIELD_INTEGER:
        out->value = rc_datum_integer(field->integer);
        return RC_OK;
    case RC_FIELD_REAL:
        out->value = rc_datum_real(field->real);
        return RC_OK;
    case RC_FIELD_TEXT:
        out->value = rc_datum_text(field->text);
        return RC_OK;
    case RC_FIELD_FLAG:
        out->value = rc_datum_flag(field->integer != 0);
        return RC_OK;
    }
    return refuse("A field is of a kind that this version of reclaim doesn't know.");
}

rc_status rc_log_row(rc_log *log, const rc_field *fields, size_t count)
{
    if (!log || (count && !fields))
        return refuse("rc_log_row() needs an open log and its fields, not NULL.");
    rc_logger *logger = (rc_logger *)log;
    if (count > RC_LOG_MOST_COLUMNS)
        return rc_problem_set(rc_last_problem(), RC_ERR_LIMIT,
                              "A log has at most %d columns, and this row has %zu.",
                              RC_LOG_MOST_COLUMNS, count);
    rc_entry *entries = calloc(count + 1, sizeof *entries);
    if (!entries)
        return rc_logger_lose_row(logger, rc_last_problem());
    rc_status status = RC_OK;
    for (size_t i = 0; i < count && status == RC_OK; i++)
        status = convert(&fields[i], &entries[i]);
    if (status == RC_OK)
        status = rc_logger_row(logger, entries, count, NULL, rc_last_problem());
    free(entries);
    return status;
}

rc_status rc_log_close(rc_log *log)
{
    return rc_logger_close((rc_logger *)log, rc_last_problem());
}
