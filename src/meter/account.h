/* The account of an experiment: what it consumed, and how much of that came back. */
#ifndef RC_METER_ACCOUNT_H
#define RC_METER_ACCOUNT_H

#include "base/status.h"

/* RAM, or one GPU's live and cached bytes together. */
typedef struct {
    int ordinal; /* of a GPU */
    bool exact;  /* false where the peak is a lower bound */
    rc_reading consumed_bytes;
    rc_reading reclaimed_bytes; /* more than was consumed, if older garbage went too */
    rc_reading peak_bytes;      /* the highest point above the start */
    rc_reading one_off_bytes;   /* RAM: files newly mapped, which are part of `consumed`.
                                   A GPU: growth of the context, which is not. */
    uint64_t outstanding_bytes; /* not back, one-off costs and the measurement's noise aside */
} rc_balance;

typedef struct {
    double seconds;
    rc_balance host;
    size_t gpu_count;
    rc_balance gpus[RC_MAX_GPUS];
} rc_statement;

/* One thread at a time may use an account. */
typedef struct rc_account rc_account;

/* With `from_zero`, all that the process holds counts as consumed, and the peak is unknown. */
rc_status rc_account_open(bool from_zero, rc_account **out);
void rc_account_close(rc_account *account); /* accepts NULL */

/* Call just before memory is given back. If that is interrupted and marked again, what the first
 * attempt freed still counts. */
void rc_account_mark(rc_account *account);

/* Draws up the account as of now, and leaves it open. Without a mark, `reclaimed` is unknown. */
void rc_account_settle(rc_account *account, rc_statement *out);

/* What happens between these two is left out of the account: an older experiment's end. */
void rc_account_suspend(rc_account *account);
rc_status rc_account_resume(rc_account *account);

#endif
