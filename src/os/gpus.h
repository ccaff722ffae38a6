/* What the system itself tells of GPUs. Only Linux does; elsewhere plain/gpus.c finds nothing.
 * `root` is put before every path read: "" for the real system. */
#ifndef RC_OS_GPUS_H
#define RC_OS_GPUS_H

#include "base/array.h"

enum { RC_CARD_TEXT_BYTES = 96 };

typedef struct {
    int64_t pid; /* in a container, perhaps the host's id for the process */
    rc_reading bytes;
    unsigned slice;         /* which MIG slice of the card it uses, from 1; else 0 */
    rc_reading slice_bytes; /* the size of that */
} rc_card_user;

typedef struct {
    unsigned domain, bus, device, function;
} rc_pci_address;

/* An AMD card that can compute, or a partition of one. */
typedef struct {
    uint64_t id;          /* the compute driver's */
    uint64_t render_node; /* the graphics driver's */
    rc_pci_address address;
    char name[RC_CARD_TEXT_BYTES];
} rc_os_amd_card;

/* Finds up to `room` of those that this process may use, in ROCm's order. Returns how many. */
size_t rc_os_amd_cards(const char *root, rc_os_amd_card *out, size_t room);

typedef enum {
    RC_AMD_CAPACITY_BYTES,
    RC_AMD_USED_BYTES,
    RC_AMD_BUSY_PERCENT, /* these two are unknown while the card sleeps: asking would wake it */
    RC_AMD_MEMORY_BUSY_PERCENT
} rc_os_amd_figure;

rc_reading rc_os_amd_read(const char *root, const rc_os_amd_card *card, rc_os_amd_figure figure);

/* Appends an rc_card_user for each process that computes on the card, always by the host's id. */
rc_status rc_os_amd_users(const char *root, const rc_os_amd_card *card, rc_array *users);

/* What this process holds there, by its open files, which needs no id. */
rc_reading rc_os_amd_own_bytes(const char *root, const rc_os_amd_card *card);

/* Whether a process has loaded a library whose file name starts so. It stalls the process's own
 * mapping of memory for about a millisecond. Unknown if the process may not be read. */
rc_reading rc_os_process_has_library(const char *root, int64_t pid, const char *name);

#endif
