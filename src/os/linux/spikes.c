/* The monitor's page is a file in memory, which its descendants open through /proc. */
#include "os/files.h"
#include "os/posix/spike_page.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MONITOR_NAME "reclaim"

enum { CLOSE_ON_EXEC = 1 };

typedef struct {
    char folder[40];
    rc_spikes *page;
} search;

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
static rc_status try_descriptor(const char *number, void *context)
{
    search *found = context;
    static const char wanted[] = "/memfd:" RC_SPIKES_NAME " (deleted)";
    char path[64];
    char target[sizeof wanted];
    (void)snprintf(path, sizeof path, "%.40s/%.12s", found->folder, number);
    if (readlink(path, target, sizeof target) != sizeof wanted - 1 ||
        memcmp(target, wanted, sizeof wanted - 1) != 0)
        return RC_OK;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        found->page = map(fd);
        close(fd);
    }
    return RC_ERR_STOPPED;
}

rc_spikes *rc_system_find_spikes(const rc_process_state *ancestor)
{
    search found = {0};
    (void)snprintf(found.folder, sizeof found.folder, "/proc/%lld/fd", (long long)ancestor->pid);
    if (strcmp(ancestor->name, MONITOR_NAME) == 0)
        rc_os_folder_list(found.folder, try_descriptor, &found);
    return found.page;
}

rc_spikes *rc_os_spikes_open(void)
{
    prctl(PR_SET_NAME, MONITOR_NAME); /* whatever the executable is called */
    int fd = (int)syscall(SYS_memfd_create, RC_SPIKES_NAME, CLOSE_ON_EXEC);
    rc_spikes *spikes = fd >= 0 && ftruncate(fd, sizeof *spikes) == 0 ? map(fd) : NULL;
    if (!spikes && fd >= 0)
        close(fd);
    return spikes;
}
