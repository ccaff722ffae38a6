/* Which of this process's pages are resident. mincore() won't do: for a file it reports the page
 * cache, and it counts pages that were only read as zeros. */
#include "os/guard.h"
#include "os/linux/procfs.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define PRESENT ((uint64_t)1 << 63)
#define FILE_OR_SHARED ((uint64_t)1 << 61)
#define EXCLUSIVE ((uint64_t)1 << 56)

struct rc_os_pages {
    int fd;
    bool forked;
    rc_array ranges; /* listed when first needed */
    uint64_t entries[RC_OS_MOST_PAGES];
};

rc_status rc_os_list_writable(rc_array *ranges)
{
    rc_buffer text = {0};
    rc_status status = rc_procfs_read(&text, "/proc/self/maps");
    const char *line = text.length ? text.data : NULL;
    for (; line && status == RC_OK; line = rc_procfs_next_line(line)) {
        char *rest; /* each is "start-end rwxp offset device inode ..." */
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
        if (end <= start || rest[0] != ' ' || !rest[1] || rest[2] != 'w')
            continue;
        rc_reading inode = rc_procfs_number(rc_procfs_skip_words(line, 4));
        rc_os_range *range = rc_array_push(ranges, sizeof *range);
        if (range)
            *range = (rc_os_range){start, end, inode.valid && inode.value == 0};
        else
            status = RC_ERR_NOMEM;
    }
    rc_buffer_free(&text);
    return status;
}

rc_status rc_os_pages_open(rc_os_pages **out)
{
    rc_os_pages *reader = *out = calloc(1, sizeof *reader);
    if (!reader)
        return RC_ERR_NOMEM;
    reader->forked = rc_os_has_children();
    reader->fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (reader->fd >= 0)
        return RC_OK;
    rc_status status = rc_status_from_errno(errno);
    free(reader);
    *out = NULL;
    return status;
}

void rc_os_pages_close(rc_os_pages *reader)
{
    if (!reader)
        return;
    close(reader->fd);
    rc_array_free(&reader->ranges);
    free(reader);
}

static bool is_anonymous(rc_os_pages *reader, uint64_t address)
{
    if (reader->ranges.count == 0)
        rc_os_list_writable(&reader->ranges);
    const rc_os_range *ranges = reader->ranges.items;
    for (size_t i = 0; i < reader->ranges.count && ranges[i].start <= address; i++)
        if (address < ranges[i].end)
            return ranges[i].anonymous;
    return false;
}

rc_status rc_os_pages_read(rc_os_pages *reader, uint64_t first_page, size_t count, bool *resident)
{
    size_t bytes = count * sizeof *reader->entries;
    off_t offset = (off_t)(first_page * sizeof *reader->entries);
    if (count > RC_OS_MOST_PAGES ||
        pread(reader->fd, reader->entries, bytes, offset) != (ssize_t)bytes)
        return RC_ERR_IO;
    /* The zero page is present but mapped by many, as is a page that is shared with a fork. The
     * huge zero page passes for a file's. */
    int files = -1; /* whether this range is a file's; -1 until a page makes that matter */
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = reader->entries[i];
        if (!(entry & PRESENT) || entry & EXCLUSIVE) {
            resident[i] = entry & PRESENT;
            continue;
        }
        if (entry & FILE_OR_SHARED && files < 0)
            files = !is_anonymous(reader, (first_page + i) * rc_os_page_bytes());
        resident[i] = entry & FILE_OR_SHARED ? files : reader->forked;
    }
    return RC_OK;
}
