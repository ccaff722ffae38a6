/* NVIDIA's management library, loaded at run time. Having none is an ordinary state: there are
 * then no devices. The caller holds RC_LOCK_DRIVER. */
#ifndef RC_GPU_NVML_H
#define RC_GPU_NVML_H

#include "gpu/driver.h"

typedef void *rc_nvml_device;

typedef struct {
    uint64_t total, free, used;
} rc_nvml_memory;

typedef struct {
    unsigned version;
    uint64_t total, reserved, free, used;
} rc_nvml_memory_v2;

typedef struct {
    unsigned gpu, memory;
} rc_nvml_utilization;

/* Each returns 0 for success, and is NULL if the driver lacks it. */
typedef struct {
    int (*count)(unsigned *);
    int (*by_index)(unsigned, rc_nvml_device *);
    int (*by_uuid)(const char *, rc_nvml_device *);
    int (*index)(rc_nvml_device, unsigned *);
    int (*name)(rc_nvml_device, char *, unsigned);
    int (*memory)(rc_nvml_device, rc_nvml_memory *);
    int (*memory_v2)(rc_nvml_device, rc_nvml_memory_v2 *);
    int (*utilization)(rc_nvml_device, rc_nvml_utilization *);
    int (*processes)(rc_nvml_device, unsigned *, void *);
    size_t process_bytes; /* the size of one entry that `processes` writes */
    int (*clients)(rc_nvml_device, unsigned *, void *); /* of the Multi-Process Service */
    int (*mig_mode)(rc_nvml_device, unsigned *, unsigned *);
    int (*slice_slots)(rc_nvml_device, unsigned *);
    int (*slice)(rc_nvml_device, unsigned, rc_nvml_device *);
    int (*slice_parent)(rc_nvml_device, rc_nvml_device *);
    int (*slice_instance)(rc_nvml_device, unsigned *); /* slices of one instance share its memory */
} rc_nvml_calls;

/* Uses these calls in place of the installed library's, for tests. */
void rc_nvml_substitute(const rc_nvml_calls *calls);

rc_reading rc_nvml_start_code(void); /* as rc_driver_start_code */
unsigned rc_nvml_count(void);
rc_nvml_device rc_nvml_by_index(unsigned index); /* NULL if there is none */

/* The card or slice with a UUID that has no prefix. Sets the card's `index` and `sliced`. NULL for
 * a card that is split, too: an old CUDA gives that for a slice, whose figures are not the card's.
 */
rc_nvml_device rc_nvml_by_uuid(const char *uuid, rc_card *card);

/* Sets those of the name, capacity and use that the driver can give. A card that is split is the
 * sum of the slices that this process may see, here and in the list of users. */
void rc_nvml_describe(rc_nvml_device device, rc_card *card);

rc_card_load rc_nvml_load(rc_nvml_device device);

/* As rc_driver_card_users. */
rc_status rc_nvml_list_users(rc_nvml_device device, rc_array *users);

#endif
