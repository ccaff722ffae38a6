#include "os/spikes.h"

#include "os/files.h"
#include "os/linux/process_files.h"
#include "os/os.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A program and its monitor may be of different releases: a new layout needs a new name. */
#define PAGE_NAME "reclaim-spikes-1"
#define MONITOR_NAME "reclaim"

enum { SLOTS = 509, PID_BITS = 24, MOST_MONITORS = 4, MOST_ANCESTORS = 256, CLOSE_ON_EXEC = 1 };

/* A slot holds a peak in KiB above a process id, so that the larger of two posts stays. */
struct rc_spikes {
    _Atomic uint64_t posted;
    _Atomic uint64_t slots[SLOTS];
};

static rc_spikes *monitors[MOST_MONITORS];
static size_t monitor_count;

static rc_spikes *map(int fd)
{
    struct stat info;
    if (fstat(fd, &info) != 0 || info.st_size != sizeof(rc_spikes))
        return NULL;
    void *page =
        mmap(NULL, sizeof(rc_spikes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

/* Only a descriptor of the right name is opened: opening a pipe or a device has effects. */
static rc_status try_descriptor(const char *number, void *folder)
{
    static const char wanted[] = "/memfd:" PAGE_NAME " (deleted)";
    char path[64];
    char target[sizeof wanted];
    (void)snprintf(path, sizeof path, "%.40s/%.12s", (const char *)folder, number);
    if (readlink(path, target, sizeof target) != sizeof wanted - 1 ||
        memcmp(target, wanted, sizeof wanted - 1) != 0)
        return RC_OK;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        if ((monitors[monitor_count] = map(fd)))
            monitor_count++;
        close(fd);
    }
    return RC_ERR_STOPPED;
}

void rc_os_spikes_connect(void)
{
    static bool looked;
    if (looked)
        return;
    looked = true;
    rc_process_state ancestor = {.parent = getppid()};
    for (int i = 0; i < MOST_ANCESTORS && monitor_count < MOST_MONITORS; i++) {
        if (ancestor.parent == 0 || rc_os_process_look(ancestor.parent, &ancestor) != RC_OK)
            return;
        char folder[40];
        (void)snprintf(folder, sizeof folder, "/proc/%lld/fd", (long long)ancestor.pid);
        if (strcmp(ancestor.name, MONITOR_NAME) == 0)
            rc_os_folder_list(folder, try_descriptor, folder);
    }
}

void rc_os_spikes_post(uint64_t peak_bytes)
{
    for (size_t i = 0; i < monitor_count; i++) {
        uint64_t pid = (uint64_t)rc_os_pid();
        uint64_t post = peak_bytes / RC_KIB << PID_BITS | pid;
        _Atomic uint64_t *slot = &monitors[i]->slots[pid % SLOTS];
        uint64_t held = atomic_load(slot);
        while (held < post && !atomic_compare_exchange_weak(slot, &held, post))
            continue;
        atomic_store(&monitors[i]->posted, 1);
    }
}

rc_spikes *rc_os_spikes_open(void)
{
    prctl(PR_SET_NAME, MONITOR_NAME); /* whatever the executable is called */
    int fd = (int)syscall(SYS_memfd_create, PAGE_NAME, CLOSE_ON_EXEC);
    rc_spikes *spikes = fd >= 0 && ftruncate(fd, sizeof *spikes) == 0 ? map(fd) : NULL;
    if (!spikes && fd >= 0)
        close(fd);
    return spikes;
}

void rc_os_spikes_take(rc_spikes *spikes, rc_spike_visitor visit, void *context)
{
    if (!spikes || !atomic_exchange(&spikes->posted, 0))
        return;
    for (size_t i = 0; i < SLOTS; i++) {
        uint64_t post = atomic_load(&spikes->slots[i]) ? atomic_exchange(&spikes->slots[i], 0) : 0;
        if (post)
            visit((int64_t)(post & ((1U << PID_BITS) - 1)), (post >> PID_BITS) * RC_KIB, context);
    }
}
