#include "log/lap.h"

#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>

struct rc_laps {
    rc_scope *scope; /* under RC_LOCK_LOG, as are the others */
    rc_busy_watch busy;
    rc_idle_watch idle;
};

static const char *const host_columns[] = {"time",           "seconds",         "cpu_percent",
                                           RC_LAP_SIGNATURE, "host_peak_bytes", "exact"};
static const char *const gpu_columns[RC_LAP_GPU_COLUMNS] = {"bytes", "peak_bytes", "busy_percent",
                                                            "memory_busy_percent"};

rc_status rc_laps_start(rc_laps **out)
{
    rc_laps *laps = *out = calloc(1, sizeof *laps);
    if (!laps)
        return RC_ERR_NOMEM;
    rc_busy_begin(&laps->busy);
    rc_status status = rc_scope_begin(&laps->scope);
    if (status != RC_OK) {
        rc_laps_stop(laps);
        *out = NULL;
    }
    return status;
}

void rc_laps_stop(rc_laps *laps)
{
    if (!laps)
        return;
    rc_busy_end();
    rc_scope_end(laps->scope, NULL);
    free(laps);
}

static double cpu_percent(const rc_measurement *measured)
{
    return measured->seconds > 0 ? 100 * measured->cpu_seconds / measured->seconds : 0;
}

static void add_host(rc_lap *lap, const rc_measurement *measured)
{
    const rc_host_usage *host = &measured->host;
    bool exact = host->valid && host->exact;
    for (size_t i = 0; i < measured->gpu_count; i++)
        exact = exact && measured->gpus[i].exact;
    const rc_datum values[RC_COUNT(host_columns)] = {
        rc_datum_now(),
        rc_datum_rounded(measured->seconds, 6),
        rc_datum_rounded(cpu_percent(measured), 1),
        rc_datum_reading((rc_reading){host->end_bytes, host->valid}),
        rc_datum_reading((rc_reading){host->start_bytes + host->peak_bytes, host->valid}),
        rc_datum_flag(exact),
    };
    for (size_t i = 0; i < RC_COUNT(values); i++)
        lap->entries[lap->count++] = (rc_entry){host_columns[i], values[i]};
}

static void add_gpu(rc_lap *lap, const rc_gpu_usage *gpu, rc_busy busy)
{
    const rc_datum values[RC_LAP_GPU_COLUMNS] = {
        rc_datum_reading(rc_known(gpu->end_bytes)),
        rc_datum_reading(rc_known(gpu->start_bytes + gpu->peak_bytes)),
        busy.valid ? rc_datum_rounded(busy.percent, 1) : RC_NO_DATUM,
        busy.memory_valid ? rc_datum_rounded(busy.memory_percent, 1) : RC_NO_DATUM,
    };
    for (size_t i = 0; i < RC_COUNT(values); i++) {
        char *name = lap->gpu_names[gpu->ordinal][i];
        (void)snprintf(name, sizeof lap->gpu_names[0][0], "gpu%d_%s", gpu->ordinal, gpu_columns[i]);
        lap->entries[lap->count++] = (rc_entry){name, values[i]};
    }
}

/* `measured` may be NULL. The caller holds RC_LOCK_LOG. */
static rc_status turn_over(rc_laps *laps, rc_measurement *measured, rc_busy busy[RC_MAX_GPUS])
{
    rc_scope *next;
    rc_status status = rc_scope_begin(&next); /* first, so that no peak falls between the two */
    if (status != RC_OK)
        return status;
    status = rc_scope_end(laps->scope, measured);
    laps->scope = next;
    rc_busy_take(&laps->busy, busy);
    return status;
}

rc_status rc_laps_restart(rc_laps *laps)
{
    rc_busy busy[RC_MAX_GPUS];
    rc_os_lock(RC_LOCK_LOG);
    rc_status status = turn_over(laps, NULL, busy);
    laps->idle = (rc_idle_watch){.told = laps->idle.told};
    rc_os_unlock(RC_LOCK_LOG);
    return status;
}

rc_status rc_laps_take(rc_laps *laps, rc_lap *out)
{
    rc_measurement measured;
    rc_busy busy[RC_MAX_GPUS];
    rc_os_lock(RC_LOCK_LOG);
    rc_status status = turn_over(laps, &measured, busy);
    if (status == RC_OK)
        out->idleness = rc_idle_note(&laps->idle, &measured, busy);
    rc_os_unlock(RC_LOCK_LOG);
    if (status != RC_OK)
        return status;
    out->count = 0;
    add_host(out, &measured);
    for (size_t i = 0; i < measured.gpu_count; i++)
        add_gpu(out, &measured.gpus[i], busy[measured.gpus[i].ordinal]);
    return RC_OK;
}

static bool among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool rc_lap_owns(const char *name)
{
    size_t digits = strncmp(name, "gpu", 3) == 0 ? strspn(name + 3, "0123456789") : 0;
    if (digits && name[3 + digits] == '_')
        return among(name + 4 + digits, gpu_columns, RC_COUNT(gpu_columns));
    return among(name, host_columns, RC_COUNT(host_columns));
}

rc_status rc_lap_check_names(const rc_entry *entries, size_t count, rc_problem *problem)
{
    for (size_t i = 0; i < count; i++)
        if (entries[i].name && rc_lap_owns(entries[i].name))
            return rc_problem_set(problem, RC_ERR_INVALID,
                                  "'%s' is a column that reclaim fills in. Give yours another "
                                  "name, such as 'my_%s'.",
                                  entries[i].name, entries[i].name);
    return RC_OK;
}
