#include "os/linux/mappings.h"

#include "os/linux/process_files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_BYTES = 8192 }; /* a line has one path at most */

typedef struct {
    rc_mappings sum;
    bool in_shared_memory; /* as the last heading said */
    uint64_t resident_bytes;
} tally;

/* A heading is "start-end rwxs offset device inode path". Shared memory passes for a file. */
static bool is_shared_memory(const char *heading)
{
    static const char *const names[] = {"/dev/zero", "/dev/shm/", "/memfd:", "/SYSV"};
    const char *access = rc_procfs_skip_words(heading, 1);
    const char *path = strchr(heading, '/');
    if (!access || strcspn(access, " ") != 4 || access[3] != 's')
        return false;
    for (size_t i = 0; path && i < RC_COUNT(names); i++)
        if (strncmp(path, names[i], strlen(names[i])) == 0)
            return true;
    return !path;
}

static void take_line(const char *line, tally *all)
{
    if (*line < 'A' || *line > 'Z') {
        all->in_shared_memory = is_shared_memory(line);
        return;
    }
    uint64_t resident_bytes = rc_procfs_field(line, "Rss").value;
    all->resident_bytes += resident_bytes;
    all->sum.share_bytes += rc_procfs_field(line, "Pss").value;
    if (all->in_shared_memory)
        all->sum.bytes[RC_PAGES_SHARED] += resident_bytes;
    else
        all->sum.bytes[RC_PAGES_ANONYMOUS] += rc_procfs_field(line, "Anonymous").value;
}

rc_status rc_mappings_read(int fd, rc_mappings *out)
{
    char text[TEXT_BYTES];
    tally all = {0};
    size_t held = 0;
    for (ssize_t count; (count = read(fd, text + held, sizeof text - held));) {
        if (count < 0 && errno != EINTR)
            return rc_status_from_errno(errno);
        held += count > 0 ? (size_t)count : 0;
        char *line = text;
        for (char *end; (end = memchr(line, '\n', (size_t)(text + held - line))); line = end + 1) {
            *end = '\0';
            take_line(line, &all);
        }
        held -= (size_t)(line - text);
        if (held == sizeof text)
            return RC_ERR_PARSE;
        memmove(text, line, held);
    }
    uint64_t *bytes = all.sum.bytes;
    bytes[RC_PAGES_FILE] =
        rc_excess(all.resident_bytes, bytes[RC_PAGES_ANONYMOUS] + bytes[RC_PAGES_SHARED]);
    *out = all.sum;
    return all.resident_bytes ? RC_OK : RC_ERR_GONE;
}

rc_status rc_mappings_add_up(int64_t pid, rc_mappings *out)
{
    int fd = rc_process_open_memory(pid, "smaps");
    if (fd < 0)
        return rc_status_from_errno(errno);
    rc_status status = rc_mappings_read(fd, out);
    close(fd);
    return status;
}
