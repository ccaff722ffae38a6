#include "log/log.h"

#include <errno.h>
#include <stdlib.h>

struct rc_logger {
    rc_writer *writer;
    rc_laps *laps;
};

rc_status rc_logger_open(const char *path, rc_logger **out, rc_problem *problem)
{
    rc_logger *logger = *out = calloc(1, sizeof *logger);
    if (!logger)
        return rc_problem_from_errno(problem, ENOMEM, "open", "a log");
    rc_writer_options options = {.signature = RC_LAP_SIGNATURE, .durable = true};
    rc_status status = rc_writer_open(path, options, &logger->writer, problem);
    if (status == RC_OK && rc_laps_start(&logger->laps) != RC_OK)
        status = rc_problem_from_errno(problem, ENOMEM, "open", path);
    if (status != RC_OK) {
        rc_logger_close(logger, NULL);
        *out = NULL;
    }
    return status;
}

rc_status rc_logger_lose_row(rc_logger *logger, rc_problem *problem)
{
    rc_writer_count_loss(logger->writer);
    return rc_problem_from_errno(problem, ENOMEM, "write to", rc_logger_path(logger));
}

rc_status rc_logger_row(rc_logger *logger, const rc_entry *entries, size_t count, rc_lap *lap,
                        rc_problem *problem)
{
    rc_lap unwanted;
    lap = lap ? lap : &unwanted;
    lap->count = 0;
    rc_status status = count ? rc_writer_check(logger->writer, entries, count, problem) : RC_OK;
    if (status == RC_ERR_NOMEM)
        return rc_logger_lose_row(logger, problem);
    if (status != RC_OK || (status = rc_lap_check_names(entries, count, problem)) != RC_OK)
        return status;
    rc_entry *row = malloc((count + RC_LAP_MOST_COLUMNS) * sizeof *row);
    if (!row || rc_laps_take(logger->laps, lap) != RC_OK) {
        free(row);
        return rc_logger_lose_row(logger, problem);
    }
    for (size_t i = 0; i < count + lap->count; i++)
        row[i] = i < count ? entries[i] : lap->entries[i - count];
    status = rc_writer_row(logger->writer, row, count + lap->count, problem);
    free(row);
    return status;
}

rc_status rc_logger_restart(rc_logger *logger)
{
    return rc_laps_restart(logger->laps);
}

const char *rc_logger_path(const rc_logger *logger)
{
    return rc_writer_path(logger->writer);
}

rc_status rc_logger_close(rc_logger *logger, rc_problem *problem)
{
    if (!logger)
        return RC_OK;
    rc_laps_stop(logger->laps);
    rc_status status = rc_writer_close(logger->writer, problem);
    free(logger);
    return status;
}
