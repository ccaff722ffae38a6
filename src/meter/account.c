#include "meter/account.h"

#include "meter/scope.h"

#include <stdlib.h>

/* An interpreter's own heap moves by this much in any case, and by a share of what passed through.
 */
#define HOST_NOISE_BYTES (2 * RC_MIB)
#define HOST_NOISE_DIVISOR 200

enum { HOST = RC_MAX_GPUS, POOLS }; /* a pool is a GPU's ordinal, or HOST */

typedef struct {
    bool in_use;
    bool exact;
    uint64_t bytes;
    uint64_t peak_bytes;
    rc_reading one_off_bytes;
    bool hidden_cache; /* what was freed may have stayed there */
} level;

typedef struct {
    double seconds;
    level pools[POOLS];
} levels;

typedef struct {
    int64_t start_bytes;
    rc_reading start_one_off_bytes;
    int64_t used_bytes;  /* above the start, when last read for a mark or a suspension */
    uint64_t peak_bytes; /* above the start */
    bool inexact;
} ledger;

struct rc_account {
    rc_scope *scope;
    bool from_zero;
    bool marked;
    bool host_lost;         /* RAM could not be read at some point, so its sums mean nothing */
    double earlier_seconds; /* before the last suspension */
    double seconds;
    int64_t marked_bytes[POOLS]; /* the most above the start at any mark */
    ledger pools[POOLS];
};

static void read_levels(rc_account *account, levels *out)
{
    rc_scope_detail detail;
    rc_scope_read_detail(account->scope, &detail);
    const rc_host_usage *host = &detail.measured.host;
    account->host_lost |= !host->valid;
    *out = (levels){.seconds = detail.measured.seconds};
    out->pools[HOST] = (level){!account->host_lost, host->exact,
                               host->end_bytes,     host->start_bytes + host->peak_bytes,
                               detail.mapped_bytes, false};
    for (size_t i = 0; i < detail.measured.gpu_count; i++) {
        const rc_gpu_usage *gpu = &detail.measured.gpus[i];
        rc_highwater peak = detail.held_peaks[gpu->ordinal];
        out->pools[gpu->ordinal] = (level){true,
                                           rc_highwater_exact(peak, 0),
                                           gpu->end_bytes + gpu->cached_bytes,
                                           peak.seen_bytes,
                                           gpu->other_bytes,
                                           !gpu->cached_known};
    }
}

static uint64_t positive(int64_t bytes)
{
    return bytes > 0 ? (uint64_t)bytes : 0;
}

/* Reads the levels into *now, and brings the time and each pool's use and peak up to date. */
static void catch_up(rc_account *account, levels *now)
{
    read_levels(account, now);
    account->seconds = account->earlier_seconds + now->seconds;
    for (int i = 0; i < POOLS; i++) {
        ledger *pool = &account->pools[i];
        const level *read = &now->pools[i];
        pool->used_bytes = (int64_t)read->bytes - pool->start_bytes;
        pool->peak_bytes =
            rc_max(pool->peak_bytes, positive((int64_t)read->peak_bytes - pool->start_bytes));
        pool->inexact |= read->in_use && !read->exact;
    }
}

rc_status rc_account_open(bool from_zero, rc_account **out)
{
    rc_account *account = *out = calloc(1, sizeof *account);
    if (!account || rc_scope_begin(&account->scope) != RC_OK) {
        free(account);
        *out = NULL;
        return RC_ERR_NOMEM;
    }
    account->from_zero = from_zero;
    levels now;
    read_levels(account, &now);
    for (int i = 0; i < POOLS && !from_zero; i++) {
        const level *read = &now.pools[i];
        account->pools[i].start_bytes = (int64_t)read->bytes;
        account->pools[i].start_one_off_bytes = read->in_use ? read->one_off_bytes : rc_known(0);
    }
    return RC_OK;
}

void rc_account_close(rc_account *account)
{
    if (account)
        rc_scope_end(account->scope, NULL);
    free(account);
}

void rc_account_mark(rc_account *account)
{
    levels now;
    catch_up(account, &now);
    for (int i = 0; i < POOLS; i++)
        if (!account->marked || account->pools[i].used_bytes > account->marked_bytes[i])
            account->marked_bytes[i] = account->pools[i].used_bytes;
    account->marked = true;
}

static rc_balance balance_of(const rc_account *account, int index, const level *now)
{
    if (!now->in_use)
        return (rc_balance){0};
    const ledger *pool = &account->pools[index];
    int64_t consumed = account->marked ? account->marked_bytes[index] : pool->used_bytes;
    int64_t left = (int64_t)now->bytes - pool->start_bytes;
    rc_balance out = {
        .ordinal = index == HOST ? 0 : index,
        .exact = !pool->inexact,
        .consumed_bytes = rc_known(positive(consumed)),
        .reclaimed_bytes = {positive(consumed - left), account->marked && !now->hidden_cache},
        .peak_bytes = {pool->peak_bytes, !account->from_zero},
        .one_off_bytes = rc_reading_excess(now->one_off_bytes, pool->start_one_off_bytes),
    };
    uint64_t rest = rc_excess(positive(left), index == HOST ? out.one_off_bytes.value : 0);
    uint64_t noise = rc_max(HOST_NOISE_BYTES, positive(consumed) / HOST_NOISE_DIVISOR);
    out.outstanding_bytes = index == HOST && rest < noise ? 0 : rest;
    return out;
}

void rc_account_settle(rc_account *account, rc_statement *out)
{
    levels now;
    if (account->marked)
        read_levels(account, &now); /* the clean-up's own time and peak are left out */
    else
        catch_up(account, &now);
    out->seconds = account->seconds;
    out->host = balance_of(account, HOST, &now.pools[HOST]);
    out->gpu_count = 0;
    for (int i = 0; i < RC_MAX_GPUS; i++)
        if (now.pools[i].in_use)
            out->gpus[out->gpu_count++] = balance_of(account, i, &now.pools[i]);
}

void rc_account_suspend(rc_account *account)
{
    levels now;
    catch_up(account, &now);
}

rc_status rc_account_resume(rc_account *account)
{
    rc_scope *scope;
    if (rc_scope_begin(&scope) != RC_OK)
        return RC_ERR_NOMEM;
    rc_scope_end(account->scope, NULL);
    account->scope = scope;
    account->earlier_seconds = account->seconds;
    levels now;
    read_levels(account, &now);
    for (int i = 0; i < POOLS; i++)
        account->pools[i].start_bytes = (int64_t)now.pools[i].bytes - account->pools[i].used_bytes;
    return RC_OK;
}
