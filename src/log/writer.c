#include "log/writer.h"

#include "log/queue.h"
#include "log/rank.h"
#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Waiting for a disk takes milliseconds: nothing beside an epoch, but much beside a step. */
static const uint64_t sync_interval_ns = 1000000000;

/* Under RC_LOCK_LOG, which also keeps a fork from inheriting the file while it is our turn. */
struct rc_writer {
    rc_logfile log;
    rc_queue queue;
    int64_t owner; /* the process whose rows are in the queue */
    size_t lost_rows;
    bool durable;
    bool unsynced;
    uint64_t next_sync_ns;
    uint64_t named_number; /* of the file whose name has been synced */
};

static bool has_suffix(const rc_buffer *path, const char *suffix)
{
    size_t length = strlen(suffix);
    return path->length >= length && strcasecmp(path->data + path->length - length, suffix) == 0;
}

static rc_status name_file(rc_logfile *log, const char *pattern, rc_problem *problem)
{
    if (!pattern || !*pattern)
        return rc_problem_set(problem, RC_ERR_INVALID, "a log needs a name, such as train.csv.");
    rc_buffer name = {0};
    rc_rank_expand(&name, pattern);
    int error = name.failed ? ENOMEM : rc_os_path_absolute(name.data, &log->path);
    rc_buffer_free(&name);
    if (error || log->signature.failed)
        return rc_problem_from_errno(problem, error ? error : ENOMEM, "write to", pattern);
    log->csv = has_suffix(&log->path, ".csv");
    log->stream = rc_os_path_is_stream(log->path.data);
    if (log->csv || log->stream || has_suffix(&log->path, ".jsonl") ||
        has_suffix(&log->path, ".ndjson"))
        return RC_OK;
    return rc_problem_set(problem, RC_ERR_INVALID,
                          "can't tell the format of %s: end a log's name in .csv or .jsonl.",
                          pattern);
}

static void release(rc_writer *writer)
{
    rc_logfile_free(&writer->log);
    rc_queue_free(&writer->queue);
    free(writer);
}

static void lock(rc_writer *writer)
{
    rc_os_lock(RC_LOCK_LOG);
    int64_t pid = rc_os_pid();
    if (writer->owner != pid) { /* the parent will write what was waiting */
        rc_queue_clear(&writer->queue);
        writer->owner = pid;
        writer->lost_rows = 0;
        writer->unsynced = false;
    }
}

rc_status rc_writer_open(const char *path, rc_writer_options options, rc_writer **out,
                         rc_problem *problem)
{
    *out = NULL;
    rc_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return rc_problem_from_errno(problem, ENOMEM, "open", "a log");
    writer->log.file = RC_NO_FILE;
    writer->durable = options.durable;
    rc_buffer_add(&writer->log.signature, options.signature ? options.signature : "");
    rc_status status = name_file(&writer->log, path, problem);
    if (status == RC_OK) {
        lock(writer);
        status = rc_logfile_enter(&writer->log, problem);
        rc_logfile_leave(&writer->log);
        rc_os_unlock(RC_LOCK_LOG);
    }
    if (status == RC_OK)
        *out = writer;
    else
        release(writer);
    return status;
}

static rc_status flush(rc_writer *writer, bool closing, rc_problem *problem)
{
    rc_logfile *log = &writer->log;
    if (!writer->queue.rows && !(closing && writer->unsynced))
        return RC_OK;
    rc_path_info info;
    if (!writer->queue.rows && rc_os_path_info(log->path.data, &info) != RC_OK)
        return RC_OK; /* it was moved or removed, and is not to be made again just for this */
    rc_status status = rc_logfile_enter(log, problem);
    if (status == RC_OK && writer->queue.rows)
        status = rc_queue_write(&writer->queue, log, problem);
    if (!writer->queue.rows)
        writer->unsynced = writer->durable && !log->stream;
    if (status == RC_OK && writer->unsynced &&
        (closing || rc_os_now_ns() >= writer->next_sync_ns)) {
        if (rc_os_file_sync(log->file) != RC_OK)
            status = rc_problem_from_errno(problem, rc_os_file_error(), "save", log->path.data);
        if (writer->named_number != log->stamp.number)
            rc_os_sync_parent(log->path.data); /* the rows are in, so this may fail quietly */
        writer->named_number = log->stamp.number;
        writer->unsynced = false;
        writer->next_sync_ns = rc_os_now_ns() + sync_interval_ns;
    }
    rc_logfile_leave(log);
    return status;
}

static rc_status add(rc_writer *writer, const rc_entry *entries, size_t count, rc_problem *problem)
{
    rc_status status;
    if (rc_queue_bytes(&writer->queue) >= RC_LOG_MOST_WAITING_BYTES &&
        flush(writer, false, problem) != RC_OK && writer->queue.rows)
        status = RC_ERR_NOMEM;
    else
        status = rc_queue_add(&writer->queue, &writer->log, entries, count, true, problem);
    writer->lost_rows += status == RC_ERR_NOMEM;
    return status;
}

rc_status rc_writer_add(rc_writer *writer, const rc_entry *entries, size_t count,
                        rc_problem *problem)
{
    lock(writer);
    rc_status status = add(writer, entries, count, problem);
    rc_os_unlock(RC_LOCK_LOG);
    return status;
}

rc_status rc_writer_check(rc_writer *writer, const rc_entry *entries, size_t count,
                          rc_problem *problem)
{
    lock(writer);
    rc_status status = rc_queue_add(&writer->queue, &writer->log, entries, count, false, problem);
    rc_os_unlock(RC_LOCK_LOG);
    return status;
}

void rc_writer_count_loss(rc_writer *writer)
{
    lock(writer);
    writer->lost_rows++;
    rc_os_unlock(RC_LOCK_LOG);
}

rc_status rc_writer_flush(rc_writer *writer, rc_problem *problem)
{
    lock(writer);
    rc_status status = flush(writer, false, problem);
    rc_os_unlock(RC_LOCK_LOG);
    return status;
}

rc_status rc_writer_row(rc_writer *writer, const rc_entry *entries, size_t count,
                        rc_problem *problem)
{
    rc_status status = rc_writer_add(writer, entries, count, problem);
    return status == RC_OK ? rc_writer_flush(writer, problem) : status;
}

const char *rc_writer_path(const rc_writer *writer)
{
    return writer->log.path.data;
}

rc_status rc_writer_close(rc_writer *writer, rc_problem *problem)
{
    if (!writer)
        return RC_OK;
    rc_problem cause = {0};
    lock(writer);
    rc_status status = flush(writer, true, &cause);
    rc_os_unlock(RC_LOCK_LOG);
    size_t lost = writer->lost_rows + writer->queue.rows;
    if (lost && status == RC_OK)
        status = rc_problem_set(&cause, RC_ERR_IO, "for a time, %s couldn't be written.",
                                writer->log.path.data);
    if (lost)
        rc_problem_set(problem, status, "%s %zu %s lost.", cause.text, lost,
                       lost == 1 ? "row is" : "rows are");
    else if (status != RC_OK)
        rc_problem_set(problem, status, "%s", cause.text);
    if (status != RC_OK && problem)
        problem->error = cause.error;
    release(writer);
    return status;
}
