/* What the GPU driver knows: each card's size and use, and this process's share.
 * The driver's libraries are loaded at the first call. Nothing here creates a CUDA context. */
#ifndef RC_GPU_DRIVER_H
#define RC_GPU_DRIVER_H

#include "base/status.h"

enum { RC_CARD_TEXT_BYTES = 96 };

typedef struct {
    char name[RC_CARD_TEXT_BYTES]; /* empty if unknown */
    rc_reading index;              /* nvidia-smi's number for the card */
    rc_reading capacity_bytes;
    rc_reading used_bytes;     /* by every process, as nvidia-smi shows it */
    rc_reading own_bytes;      /* by this process; unknown where the driver doesn't list it */
    int64_t largest_other_pid; /* 0 if there is none */
} rc_card;

/* Reads the card behind a CUDA ordinal. The program must have initialised CUDA already.
 * With `brief`, only the capacity and this process's share are asked for. */
void rc_driver_read(int ordinal, bool brief, rc_card *out);

/* Reads up to `room` of the machine's cards, used by this process or not. Returns how many. */
size_t rc_driver_list(rc_card *out, size_t room);

#endif
