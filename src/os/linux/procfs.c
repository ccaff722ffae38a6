#include "os/linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4096 };

rc_status rc_procfs_reread(int fd, rc_buffer *out)
{
    rc_buffer_truncate(out, 0);
    out->failed = false;
    while (rc_buffer_reserve(out, CHUNK_BYTES)) {
        ssize_t count = pread(fd, out->data + out->length, CHUNK_BYTES, (off_t)out->length);
        if (count == 0)
            return RC_OK;
        if (count < 0 && errno != EINTR)
            return rc_status_from_errno(errno);
        out->length += count > 0 ? (size_t)count : 0;
        out->data[out->length] = '\0';
    }
    return RC_ERR_NOMEM;
}

static rc_status read_file(const char *path, rc_buffer *out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return rc_status_from_errno(errno);
    rc_status status = rc_procfs_reread(fd, out);
    close(fd);
    return status;
}

static rc_status read_link(const char *path, rc_buffer *out)
{
    char target[PATH_MAX];
    ssize_t count = readlink(path, target, sizeof target);
    if (count < 0)
        return rc_status_from_errno(errno);
    rc_buffer_append(out, target, (size_t)count);
    return rc_buffer_status(out);
}

typedef rc_status (*reader)(const char *path, rc_buffer *out);

static rc_status read_at(reader take, rc_buffer *out, const char *format, va_list values)
    RC_PRINTF(3, 0);

static rc_status read_at(reader take, rc_buffer *out, const char *format, va_list values)
{
    char path[PATH_MAX];
    int length = vsnprintf(path, sizeof path, format, values);
    rc_buffer_truncate(out, 0);
    return length < 0 || (size_t)length >= sizeof path ? RC_ERR_LIMIT : take(path, out);
}

rc_status rc_procfs_read(rc_buffer *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rc_status status = read_at(read_file, out, format, values);
    va_end(values);
    return status;
}

rc_status rc_procfs_read_link(rc_buffer *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rc_status status = read_at(read_link, out, format, values);
    va_end(values);
    return status;
}

rc_reading rc_procfs_number(const char *text)
{
    if (!text)
        return RC_UNKNOWN;
    text += strspn(text, " \t");
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || text[digits] == '\0')
        return RC_UNKNOWN;
    uint64_t value = 0;
    for (size_t i = 0; i < digits; i++) {
        uint64_t digit = (uint64_t)(text[i] - '0');
        if (value > (UINT64_MAX - digit) / 10)
            return RC_UNKNOWN;
        value = value * 10 + digit;
    }
    return rc_known(value);
}

const char *rc_procfs_next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

rc_reading rc_procfs_field(const char *text, const char *key)
{
    size_t key_length = strlen(key);
    for (const char *line = text; line; line = rc_procfs_next_line(line)) {
        if (*line != *key || strncmp(line, key, key_length) != 0)
            continue;
        if (line[key_length] != ':' && line[key_length] != ' ')
            continue;
        const char *rest = line + key_length + 1;
        rc_reading number = rc_procfs_number(rest);
        const char *unit = rest + strspn(rest, " \t0123456789");
        if (!number.valid || *unit == '\n')
            return number;
        bool fits = number.value <= UINT64_MAX / RC_KIB;
        return fits && strncmp(unit, "kB", 2) == 0 ? rc_known(number.value * RC_KIB) : RC_UNKNOWN;
    }
    return RC_UNKNOWN;
}

const char *rc_procfs_skip_words(const char *text, int count)
{
    for (; text && count > 0; count--) {
        text += strcspn(text, " \n");
        text = *text == ' ' ? text + 1 : NULL;
    }
    return text;
}

bool rc_procfs_has_our_ids(void)
{
    static _Atomic pid_t proven_in;
    pid_t pid = getpid();
    char target[16] = "";
    if (proven_in != pid && readlink("/proc/self", target, sizeof target - 1) > 0 &&
        strtol(target, NULL, 10) == pid)
        proven_in = pid;
    return proven_in == pid;
}

int rc_procfs_open_own(const char *name, int flags)
{
    static const char *const folders[] = {"thread-self", "self"}; /* the first came in Linux 3.17 */
    int fd = -1;
    for (size_t i = 0; i < RC_COUNT(folders) && fd < 0; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "/proc/%s/%s", folders[i], name);
        fd = open(path, flags | O_CLOEXEC);
    }
    return fd;
}
