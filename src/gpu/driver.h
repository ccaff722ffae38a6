/* What the GPU driver knows: each card's size and use, and this process's share.
 * The driver's libraries are loaded at the first call. Nothing here creates a CUDA context. */
#ifndef RC_GPU_DRIVER_H
#define RC_GPU_DRIVER_H

#include "os/gpus.h"

typedef enum { RC_MAKER_NVIDIA, RC_MAKER_AMD, RC_MAKER_OTHER } rc_gpu_maker;

/* A card, or the MIG slice of one that stands behind an ordinal. */
typedef struct {
    char name[RC_CARD_TEXT_BYTES]; /* empty if unknown */
    rc_reading index; /* nvidia-smi's number for the card; in a list, AMD's cards are numbered on */
    rc_reading capacity_bytes;
    rc_reading used_bytes;     /* by every process, as nvidia-smi shows it */
    rc_reading own_bytes;      /* by this process; unknown where the driver doesn't list it */
    int64_t largest_other_pid; /* 0 if there is none, or its id means nothing here */
    rc_gpu_maker maker;
    bool sliced;         /* the card is split by MIG */
    bool shares_ram;     /* it is known to have no memory of its own */
    bool counts_reserve; /* an old driver: `used_bytes` includes what it keeps for itself */
} rc_card;

/* Shares of the driver's last sampling period, 1/6 s to 1 s, for the whole card: every process's
 * work counts. Unknown under MIG. */
typedef struct {
    rc_reading busy_percent;        /* some kernel was running */
    rc_reading memory_busy_percent; /* memory was being read or written: not how full it is */
} rc_card_load;

/* For a device that only its framework knows, such as Apple's. No driver is asked about it. */
rc_status rc_driver_declare(int ordinal, const rc_card *card);

/* Reads the card behind an ordinal. The program must have initialised CUDA or HIP already.
 * With `brief`, only the capacity and this process's share are asked for. */
void rc_driver_read(int ordinal, bool brief, rc_card *out);

/* How busy the card behind an ordinal is. */
rc_card_load rc_driver_read_load(int ordinal);

/* Reads up to `room` of the machine's cards, used by this process or not. Returns how many. */
size_t rc_driver_list(rc_card *out, size_t room);

/* For a program that watches others, and so knows a card by its `index` in that list. */

/* What NVML's start returned: 0 for success. Unknown if the library is not installed. */
rc_reading rc_driver_start_code(void);

rc_card_load rc_driver_card_load(unsigned index);

/* Appends an rc_card_user for each process that computes on the card.
 * With `foreign_ids` they are not this container's, even where one equals an id here.
 * RC_ERR_UNSUPPORTED: the driver doesn't tell. */
rc_status rc_driver_card_users(unsigned index, rc_array *users, bool *foreign_ids);

#endif
