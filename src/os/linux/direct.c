/* O_DIRECT, into huge pages: into small ones a virtual disk took five times as long. The kernel's
 * own asynchronous reads need no thread. */
#include "os/direct.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    BOTH_BYTES = 2 * RC_DIRECT_BYTES,
    COLLAPSE = 25,     /* MADV_COLLAPSE, of Linux 6.1: it fails unless the pages are huge */
    EXT_KIND = 0xEF53, /* these are from linux/magic.h, which musl's systems may lack */
    XFS_KIND = 0x58465342,
    OVERLAY_KIND = 0x794C7630
};

/* The iocb and io_event of linux/aio_abi.h. A request's command is 0 for a read. */
typedef struct {
    uint64_t unused[2];
    uint16_t command;
    int16_t priority;
    uint32_t fd;
    uint64_t address;
    uint64_t count;
    uint64_t offset_and_flags[3];
} request;

typedef struct {
    uint64_t unused[2];
    int64_t result;
    int64_t spare;
} reply;

struct rc_direct {
    unsigned long queue;
    char *buffers;
    size_t turn; /* the buffer of the next read, or of the one under way */
    bool under_way;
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
    char *start = mmap(NULL, BOTH_BYTES + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + BOTH_BYTES, HUGE_PAGE_BYTES - skipped);
    return start + skipped;
}

static bool make_huge(char *buffers)
{
    for (size_t at = 0; at < BOTH_BYTES; at += HUGE_PAGE_BYTES)
        buffers[at] = 1; /* an untouched range is not collapsed */
    return madvise(buffers, BOTH_BYTES, COLLAPSE) == 0;
}

rc_direct *rc_os_direct_open(const char *folder)
{
    rc_direct *reader = is_local(folder) ? calloc(1, sizeof *reader) : NULL;
    if (!reader)
        return NULL;
    reader->buffers = map_aligned();
    if (reader->buffers && make_huge(reader->buffers) &&
        syscall(SYS_io_setup, 1L, &reader->queue) == 0)
        return reader;
    rc_os_direct_close(reader);
    return NULL;
}

void rc_os_direct_close(rc_direct *reader)
{
    if (!reader)
        return;
    if (reader->queue)
        syscall(SYS_io_destroy, reader->queue); /* it waits for a read that is under way */
    if (reader->buffers)
        munmap(reader->buffers, BOTH_BYTES);
    free(reader);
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

/* The bytes read, or a negative number. If the wait itself fails, the read stays under way. */
static int64_t wait_for_read(rc_direct *reader)
{
    reply done = {.result = -1};
    while (reader->under_way) {
        if (syscall(SYS_io_getevents, reader->queue, 1L, 1L, &done, NULL) == 1)
            reader->under_way = false;
        else if (errno != EINTR)
            break;
    }
    return done.result;
}

void rc_os_direct_begin(rc_direct *reader, const char *path)
{
    wait_for_read(reader);
    int fd = reader->under_way ? -1 : open(path, O_RDONLY | O_DIRECT | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    char *buffer = reader->buffers + reader->turn * RC_DIRECT_BYTES;
    request asked = {.fd = (uint32_t)fd, .address = (uintptr_t)buffer, .count = RC_DIRECT_BYTES};
    request *list[] = {&asked};
    reader->under_way = !is_cached(fd) && syscall(SYS_io_submit, reader->queue, 1L, list) == 1;
    close(fd);
}

const void *rc_os_direct_end(rc_direct *reader, size_t count)
{
    if (wait_for_read(reader) != (int64_t)count)
        return NULL;
    const char *buffer = reader->buffers + reader->turn * RC_DIRECT_BYTES;
    reader->turn ^= 1;
    return buffer;
}
