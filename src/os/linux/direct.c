/* O_DIRECT, into huge pages. Into small ones a virtual disk took five times as long. */
#include "os/direct.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    COLLAPSE = 25,     /* MADV_COLLAPSE, of Linux 6.1: it fails unless the pages are huge */
    EXT_KIND = 0xEF53, /* these are from linux/magic.h, which musl's systems may lack */
    XFS_KIND = 0x58465342,
    OVERLAY_KIND = 0x794C7630
};

/* Over a network, reading ahead is worth more. */
static bool is_local(const char *folder)
{
    struct statfs info;
    return statfs(folder, &info) == 0 &&
           (info.f_type == EXT_KIND || info.f_type == XFS_KIND || info.f_type == OVERLAY_KIND);
}

static char *map_aligned(void)
{
    char *start = mmap(NULL, RC_DIRECT_BYTES + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + RC_DIRECT_BYTES, HUGE_PAGE_BYTES - skipped);
    return start + skipped;
}

void *rc_os_direct_open(const char *folder)
{
    char *buffer = is_local(folder) ? map_aligned() : NULL;
    if (!buffer)
        return NULL;
    for (size_t at = 0; at < RC_DIRECT_BYTES; at += HUGE_PAGE_BYTES)
        buffer[at] = 1; /* an untouched range is not collapsed */
    if (madvise(buffer, RC_DIRECT_BYTES, COLLAPSE) == 0)
        return buffer;
    rc_os_direct_close(buffer);
    return NULL;
}

void rc_os_direct_close(void *buffer)
{
    if (buffer)
        munmap(buffer, RC_DIRECT_BYTES);
}

/* Its first page tells, as files are read and dropped whole. Asking reads nothing. */
static bool is_cached(int fd)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return true;
    unsigned char resident = 1;
    mincore(page, 1, &resident);
    munmap(page, 1);
    return resident & 1;
}

bool rc_os_direct_read(void *buffer, const char *path, size_t count)
{
    int fd = open(path, O_RDONLY | O_DIRECT | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool done = !is_cached(fd) && pread(fd, buffer, RC_DIRECT_BYTES, 0) == (ssize_t)count;
    close(fd);
    return done;
}
