/* For a system that tells nothing of GPUs. */
#include "os/gpus.h"

size_t rc_os_amd_cards(const char *root, rc_os_amd_card *out, size_t room)
{
    (void)root, (void)out, (void)room;
    return 0;
}

rc_reading rc_os_amd_read(const char *root, const rc_os_amd_card *card, rc_os_amd_figure figure)
{
    (void)root, (void)card, (void)figure;
    return RC_UNKNOWN;
}

rc_status rc_os_amd_users(const char *root, const rc_os_amd_card *card, rc_array *users)
{
    (void)root, (void)card, (void)users;
    return RC_ERR_UNSUPPORTED;
}

rc_reading rc_os_amd_own_bytes(const char *root, const rc_os_amd_card *card)
{
    (void)root, (void)card;
    return RC_UNKNOWN;
}

rc_reading rc_os_process_has_library(const char *root, int64_t pid, const char *name)
{
    (void)root, (void)pid, (void)name;
    return RC_UNKNOWN;
}
