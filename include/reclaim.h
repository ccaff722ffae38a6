/* reclaim: exact time and memory figures for any stretch of a program.
 *
 * Every function may be called from any thread, and in the child of a fork. None may be called
 * from a signal handler. The library never prints, exits or aborts.
 *
 * A program built against this header works with every later library of the same soname. */
#ifndef RECLAIM_H
#define RECLAIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(RC_BUILDING_SHARED) && defined(_WIN32)
#define RC_API __declspec(dllexport)
#elif defined(RC_BUILDING_SHARED)
#define RC_API __attribute__((visibility("default")))
#else
#define RC_API
#endif

/* The version of the library that is running, such as "0.1.0", in static storage. */
RC_API const char *rc_version(void);

/* Later versions may add statuses: treat any but RC_OK as a failure. */
typedef enum {
    RC_OK = 0,
    RC_ERR_NOMEM,
    RC_ERR_INVALID,
    RC_ERR_UNSUPPORTED,
    RC_ERR_GONE,
    RC_ERR_DENIED,
    RC_ERR_IO,
    RC_ERR_PARSE,
    RC_ERR_LIMIT,
    RC_ERR_STOPPED
} rc_status;

/* A short phrase for a status, in static storage. */
RC_API const char *rc_status_text(rc_status status);

/* What went wrong in this thread's last failed call of rc_log_* or rc_limit_*, and the cure.
 * Empty before the first. It lasts until this thread's next such failure. */
RC_API const char *rc_last_error(void);

/* A figure that the system may be unable to give. Use `value` only when `valid`. */
typedef struct {
    uint64_t value;
    bool valid;
} rc_reading;

/* Scopes */

/* The resident memory of this process over a scope. */
typedef struct {
    bool valid; /* false where the system tells nothing: ignore the other fields */
    bool exact; /* false where the peak was sampled, and so is a lower bound */
    uint64_t start_bytes;
    uint64_t end_bytes;
    int64_t delta_bytes;
    uint64_t peak_bytes;      /* the highest point above the start; never below the delta */
    uint64_t tolerance_bytes; /* how far the system's own counter may be off */
} rc_host_usage;

/* This process's live allocations on one GPU over a scope. */
typedef struct {
    int ordinal; /* CUDA's number for the device */
    bool exact;  /* false where the peak is a lower bound */
    uint64_t start_bytes;
    uint64_t end_bytes;
    int64_t delta_bytes;
    uint64_t peak_bytes;       /* the highest point above the start */
    uint64_t cached_bytes;     /* at the end: held by the allocator and not in use */
    rc_reading other_bytes;    /* at the end: the driver's figure, less live and cached bytes */
    rc_reading capacity_bytes; /* the size of the device */
    bool cached_known; /* false where a framework doesn't tell: `cached_bytes` is a lower bound */
    bool shares_ram;   /* the device is known to have no memory of its own: don't add it to RAM */
} rc_gpu_usage;

/* Devices with this ordinal or a higher one are not measured. */
#define RC_MAX_GPUS 32

typedef struct {
    double seconds;
    double cpu_seconds; /* of all this process's threads */
    rc_host_usage host;
    size_t gpu_count;
    rc_gpu_usage gpus[RC_MAX_GPUS]; /* the devices in use, by rising ordinal */
} rc_measurement;

typedef struct rc_scope rc_scope;

/* Starts measuring. Scopes may nest and overlap freely, and each sees the whole process.
 * On Linux this restarts the kernel's peak counter, which getrusage() reports as ru_maxrss;
 * RECLAIM_HOST_PEAK=sampled in the environment leaves that counter alone.
 * RC_ERR_NOMEM: *out is NULL. */
RC_API rc_status rc_scope_begin(rc_scope **out);

/* The figures so far. The scope stays open. One that was inherited over a fork is inexact. */
RC_API rc_status rc_scope_read(rc_scope *scope, rc_measurement *out);

/* Ends and frees the scope. `out` may be NULL. */
RC_API rc_status rc_scope_end(rc_scope *scope, rc_measurement *out);

/* Logs */

typedef enum { RC_FIELD_INTEGER, RC_FIELD_REAL, RC_FIELD_TEXT, RC_FIELD_FLAG } rc_field_kind;

/* A named value for a row, made by one of the four functions below. It borrows its strings. */
typedef struct {
    const char *name;
    rc_field_kind kind;
    int64_t integer;
    double real;
    const char *text;
} rc_field;

static inline rc_field rc_field_integer(const char *name, int64_t value)
{
    rc_field field = {name, RC_FIELD_INTEGER, value, 0, ""};
    return field;
}

static inline rc_field rc_field_real(const char *name, double value)
{
    rc_field field = {name, RC_FIELD_REAL, 0, value, ""};
    return field;
}

/* UTF-8. NULL leaves the cell empty. */
static inline rc_field rc_field_text(const char *name, const char *value)
{
    rc_field field = {name, RC_FIELD_TEXT, 0, 0, value};
    return field;
}

static inline rc_field rc_field_flag(const char *name, bool value)
{
    rc_field field = {name, RC_FIELD_FLAG, value, 0, ""};
    return field;
}

typedef struct rc_log rc_log;

/* Makes a log or appends to one, and starts measuring its first row. The name ends in .csv or
 * .jsonl, and "{rank}" in it becomes the MPI, torchrun or SLURM rank. A file that holds anything
 * else is left alone. On failure *out is NULL. */
RC_API rc_status rc_log_open(const char *path, rc_log **out);

/* Writes the fields, and then the time and memory since the row before. The row is in the file
 * when this returns. Threads and forks may share a log, and rows may differ in their fields.
 * RC_ERR_INVALID, RC_ERR_LIMIT: the row is refused. After a failure of the file, such as a full
 * disk, the row waits in memory and is written with the next. After RC_ERR_NOMEM it may wait or be
 * lost, and rc_log_close() tells which. */
RC_API rc_status rc_log_row(rc_log *log, const rc_field *fields, size_t count);

/* Frees the log, and accepts NULL. It fails if a row never reached the file. */
RC_API rc_status rc_log_close(rc_log *log);

/* The limit */

/* Follows the free memory of the machine or its cgroup, less a margin. */
#define RC_LIMIT_AUTO 0

/* Reads a limit as people write it: "8G", "1.5 GiB", "90%" of the machine or cgroup, or "auto". */
RC_API rc_status rc_limit_parse(const char *text, uint64_t *limit_bytes);

/* Runs on a thread of the library's, while the program goes on. It may call any function here. */
typedef void (*rc_limit_callback)(uint64_t use_bytes, uint64_t limit_bytes, void *context);

/* Watches the anonymous and shared memory of this process and its descendants, and calls back once
 * each time that it is seen to have risen above the limit. Nothing is stopped or refused.
 * There is one limit, which this replaces; the child of a fork has none. `callback` may be NULL.
 * RC_ERR_INVALID: the limit is under 1 MiB, and the earlier one stays. */
RC_API rc_status rc_limit_set(uint64_t limit_bytes, rc_limit_callback callback, void *context);

/* Whether the limit has been passed since it was set. */
RC_API bool rc_limit_reached(void);

/* Removes the limit. It waits for a callback that is running, unless it is called from there. */
RC_API void rc_limit_clear(void);

/* Trimming */

/* Hands the C heap's free pages back to the system, under glibc, jemalloc, tcmalloc or mimalloc.
 * Returns how far the resident size fell meanwhile. */
RC_API rc_reading rc_trim(void);

/* How the structures grow. A program need not use any of this itself.
 *
 * rc_measurement, rc_host_usage and rc_gpu_usage gain fields only at their ends, and a new field
 * means "unknown" when it is all zeros. Each call tells the library the layout that its caller was
 * built with, and the library writes that layout. The symbols rc_scope_read and rc_scope_end, which
 * other languages bind without this header, write the layout of version 0.1 for good. */

typedef struct {
    size_t bytes;
    size_t gpu_count_at;
    size_t gpus_at;
    size_t gpu_bytes;
    size_t gpu_slots;
} rc_layout;

#define RC_LAYOUT_OF(measurement, gpu, slots)                                                      \
    {sizeof(measurement), offsetof(measurement, gpu_count), offsetof(measurement, gpus),           \
     sizeof(gpu), (slots)}

/* RC_ERR_INVALID: the parts of the layout don't fit in its bytes. The scope is ended even so. */
RC_API rc_status rc_scope_read_as(rc_scope *scope, void *out, const rc_layout *layout);
RC_API rc_status rc_scope_end_as(rc_scope *scope, void *out, const rc_layout *layout);

static inline const rc_layout *rc_layout_here(void)
{
    static const rc_layout layout = RC_LAYOUT_OF(rc_measurement, rc_gpu_usage, RC_MAX_GPUS);
    return &layout;
}

static inline rc_status rc_scope_read_here(rc_scope *scope, rc_measurement *out)
{
    return rc_scope_read_as(scope, out, rc_layout_here());
}

static inline rc_status rc_scope_end_here(rc_scope *scope, rc_measurement *out)
{
    return rc_scope_end_as(scope, out, rc_layout_here());
}

#define rc_scope_read rc_scope_read_here
#define rc_scope_end rc_scope_end_here

#ifdef __cplusplus
}
#endif
#endif
