/* How messages name what only one system has. */
#ifndef RC_OS_PHRASES_H
#define RC_OS_PHRASES_H

/* Any cure may be NULL. */
typedef struct {
    const char *figures; /* what a process's size means, and where it comes from */
    const char *source;  /* of all figures for processes */
    const char *source_cure;
    const char *counter_cure; /* for a kernel that lacks a counter */
    const char *no_restart;   /* why a peak counter can't be restarted */
    const char *sharing;      /* how pages count that several processes have */
    const char *limit_owner;  /* what may set a limit below the machine's size */
    const char *limit_source;
    const char *no_gpu; /* when NVML is not installed */
    const char *no_gpu_cure;
} rc_phrases;

extern const rc_phrases rc_os_phrases;

#endif
