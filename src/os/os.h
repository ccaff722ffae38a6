/* What most of the library asks of the operating system; the other headers here have the rest. The
 * folders linux/, darwin/ and windows/ each fulfil them all, with help from posix/ and plain/. */
#ifndef RC_OS_OS_H
#define RC_OS_OS_H

#include "base/array.h"

/* Clocks */

uint64_t rc_os_now_ns(void); /* monotonic */
uint64_t rc_os_cpu_ns(void); /* used by all threads of this process */

/* Threads */

/* The library's locks. A thread that holds one may take only those listed after it. All are held
 * across a fork, so the child finds them free and the data behind them whole. */
typedef enum {
    RC_LOCK_LOG,
    RC_LOCK_GUARD,
    RC_LOCK_BUSY,
    RC_LOCK_METER,
    RC_LOCK_ALLOCATOR,
    RC_LOCK_DRIVER,
    RC_LOCK_COUNT
} rc_lock;

void rc_os_lock(rc_lock lock);
void rc_os_unlock(rc_lock lock);

/* Differs between a process and its forks. State that can't be inherited remembers its owner. */
int64_t rc_os_pid(void);

/* Runs `body` on a detached thread that takes no signals. */
rc_status rc_os_thread_start(void *(*body)(void *));

void rc_os_sleep_ns(uint64_t duration_ns);

/* One for each of the library's threads. */
typedef enum { RC_BELL_SAMPLER, RC_BELL_GUARD, RC_BELL_BUSY, RC_BELL_COUNT } rc_bell;

/* Sleeps, but wakes early if another thread rings the bell. True if it did. On Linux it ends the
 * calling thread once the program's own have all ended, so the caller holds no lock. */
bool rc_os_nap_ns(rc_bell bell, uint64_t duration_ns);
void rc_os_ring(rc_bell bell);

/* This process's memory. The caller of these three holds RC_LOCK_METER. */

typedef struct {
    rc_reading resident_bytes;
    rc_reading mapped_bytes;  /* the part that is backed by files, such as libraries' code */
    rc_reading peak_bytes;    /* the highest resident size since the last restart */
    uint64_t tolerance_bytes; /* how far these counters may be off */
} rc_os_memory;

rc_status rc_os_read_memory(rc_os_memory *out);

/* As rc_os_read_memory, and then restarts the peak from the resident size. Other threads run on
 * between the two steps: *ceiling_bytes is how high they can have gone unseen.
 * RC_ERR_UNSUPPORTED: the system has no such counter. */
rc_status rc_os_restart_peak(rc_os_memory *out, uint64_t *ceiling_bytes);

/* The resident size alone, cheap enough to call every millisecond. Allocates nothing. */
rc_reading rc_os_resident_bytes(void);

/* Hands the C heap's free pages back to the system, whichever allocator is in use. */
void rc_os_trim_heap(void);

/* This process's pages */

typedef struct {
    uint64_t start;
    uint64_t end;
    bool anonymous; /* private, and backed by no file */
} rc_os_range;

uint64_t rc_os_page_bytes(void);

/* Appends an rc_os_range for each writable mapping, in rising order. */
rc_status rc_os_list_writable(rc_array *ranges);

/* Reads which pages are resident. One thread at a time may use a reader. */
typedef struct rc_os_pages rc_os_pages;
enum { RC_OS_MOST_PAGES = 4096 };

rc_status rc_os_pages_open(rc_os_pages **out);
void rc_os_pages_close(rc_os_pages *reader); /* accepts NULL */

/* For up to RC_OS_MOST_PAGES pages. One that was only ever read as zeros is not resident. */
rc_status rc_os_pages_read(rc_os_pages *reader, uint64_t first_page, size_t count, bool *resident);

/* The machine. `root` is put before every path read: "" for the real system. */

typedef struct {
    rc_reading limit_bytes;     /* the tightest limit on this process */
    rc_reading available_bytes; /* how much more can be taken before any limit is met */
    bool from_cgroup;           /* the limit is a container's or a job's, not the machine's size */
} rc_os_limit;

void rc_os_read_limit(const char *root, rc_os_limit *out);

typedef struct {
    uint64_t count;          /* living descendants */
    uint64_t resident_bytes; /* their resident sizes added up, shared pages many times over */
    rc_reading own_bytes;    /* what they add to the parent's RAM, shared pages once */
    uint64_t least_bytes;    /* where the system won't tell that: what they add for certain */
} rc_os_children;

/* Finding `own_bytes` walks every page table of the family. It is left unknown if that would take
 * longer than `budget_ns`, or if a process can't be read. */
rc_status rc_os_read_children(const char *root, int64_t pid, uint64_t budget_ns,
                              rc_os_children *out);

/* Libraries. A handle is never closed. */

typedef void (*rc_os_function)(void);

void *rc_os_library_load(const char *name); /* NULL if it is not installed */
void *rc_os_library_find(const char *name); /* NULL if it is not loaded already */
rc_os_function rc_os_library_symbol(void *library, const char *name);

/* Sends the calls that the loaded `library` makes to `symbol`, which it imports, to `target`.
 * RC_ERR_GONE: no such library is loaded. RC_ERR_UNSUPPORTED: it doesn't import that symbol. */
rc_status rc_os_redirect_import(const char *library, const char *symbol, rc_os_function target);

/* Where this system's GPU drivers put their libraries; the list ends with NULL. */
extern const char *const rc_os_nvml_libraries[];
extern const char rc_os_cuda_library[];

#endif
