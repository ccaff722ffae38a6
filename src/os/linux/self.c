/* This process's resident size and its peak. */
#include "os/linux/procfs.h"
#include "os/os.h"
#include "os/spikes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A file that stays open, since opening it costs more than using it. */
typedef struct {
    const char *name;
    int flags;
    int fd;
    int64_t owner; /* 0 while closed */
    dev_t device;
    ino_t inode;
} kept_file;

static kept_file status_file = {.name = "status", .flags = O_RDONLY};
static kept_file statm_file = {.name = "statm", .flags = O_RDONLY};
static kept_file clear_refs_file = {.name = "clear_refs", .flags = O_WRONLY};

/* The files of /proc/self are then empty, and those of a thread last only as long as it does. */
static bool first_thread_ended;

static int open_anew(const kept_file *file)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/%s", file->name);
    return first_thread_ended ? rc_procfs_open_own(file->name, file->flags)
                              : open(path, file->flags | O_CLOEXEC);
}

/* The program may have closed our descriptor and opened a file of its own under that number, and
 * after a fork ours describes the parent. Either way it is opened anew. */
static int descriptor(kept_file *file)
{
    struct stat info;
    int64_t pid = rc_os_pid();
    if (file->owner && fstat(file->fd, &info) == 0 && info.st_dev == file->device &&
        info.st_ino == file->inode) {
        if (file->owner == pid && !first_thread_ended)
            return file->fd;
        close(file->fd);
    }
    file->owner = 0;
    file->fd = open_anew(file);
    if (file->fd < 0)
        return -1;
    if (fstat(file->fd, &info) != 0) {
        close(file->fd);
        return -1;
    }
    file->owner = pid;
    file->device = info.st_dev;
    file->inode = info.st_ino;
    return file->fd;
}

static bool counts_per_cpu(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return true;
    char *rest;
    long major = strtol(system.release, &rest, 10);
    long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    return major > 6 || (major == 6 && minor >= 2);
}

/* The kernel batches its three page counters (anonymous, file, shared). Since 6.2 each CPU holds
 * back up to max(32, 2 * CPUs) pages of each; before, each thread held back 64 in all. */
static uint64_t tolerance_bytes(rc_reading threads)
{
    static uint64_t cpus;
    static bool per_cpu;
    if (!cpus) {
        long online = sysconf(_SC_NPROCESSORS_ONLN);
        cpus = online > 0 ? (uint64_t)online : 1;
        per_cpu = counts_per_cpu();
    }
    uint64_t pages = per_cpu ? 3 * cpus * rc_max(32, 2 * cpus) : 64 * rc_max(threads.value, 1);
    return pages * rc_os_page_bytes();
}

static rc_status read_status(rc_os_memory *out)
{
    static rc_buffer text; /* kept, so that a reading allocates nothing */
    *out = (rc_os_memory){0};
    int fd = descriptor(&status_file);
    rc_status status = fd < 0 ? RC_ERR_UNSUPPORTED : rc_procfs_reread(fd, &text);
    if (status != RC_OK)
        return status;
    const char *figures = strstr(text.data, "\nVm"); /* the lines above are of no use here */
    out->resident_bytes = rc_procfs_field(figures, "VmRSS");
    out->mapped_bytes = rc_procfs_field(figures, "RssFile");
    out->peak_bytes = rc_procfs_field(figures, "VmHWM");
    out->tolerance_bytes = tolerance_bytes(rc_procfs_field(figures, "Threads"));
    return out->resident_bytes.valid ? RC_OK : RC_ERR_PARSE;
}

static rc_status read_counters(rc_os_memory *out)
{
    rc_status status = read_status(out);
    if (status != RC_ERR_PARSE || first_thread_ended)
        return status;
    first_thread_ended = true;
    return read_status(out);
}

static struct rusage own_usage(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage;
}

rc_status rc_os_read_memory(rc_os_memory *out)
{
    rc_status status = read_counters(out);
    if (status == RC_OK && !out->peak_bytes.valid) { /* gVisor tells it only in this way */
        uint64_t bytes = (uint64_t)own_usage().ru_maxrss * RC_KIB;
        out->peak_bytes = (rc_reading){bytes, bytes > 0};
    }
    return status;
}

static uint64_t page_faults(void)
{
    struct rusage usage = own_usage();
    return (uint64_t)usage.ru_minflt + (uint64_t)usage.ru_majflt;
}

/* A sandbox may accept the write and ignore it. That shows the first time that the peak is high. */
static bool restart_took_effect(const rc_os_memory *before)
{
    static bool proven;
    uint64_t midway = before->resident_bytes.value / 2 + before->peak_bytes.value / 2;
    if (proven || midway <= before->resident_bytes.value + before->tolerance_bytes)
        return true;
    rc_os_memory after;
    if (rc_os_read_memory(&after) != RC_OK || after.resident_bytes.value >= midway)
        return true; /* another thread is at work, so there is no telling yet */
    return proven = after.peak_bytes.value < before->peak_bytes.value;
}

rc_status rc_os_restart_peak(rc_os_memory *out, uint64_t *ceiling_bytes)
{
    int fd = descriptor(&clear_refs_file);
    rc_os_spikes_connect();
    uint64_t faults = page_faults();
    rc_status status = read_counters(out);
    if (status != RC_OK)
        return status;
    rc_os_spikes_post(out->peak_bytes.value);
    if (fd < 0 || !out->peak_bytes.valid || write(fd, "5", 1) != 1)
        return RC_ERR_UNSUPPORTED;
    /* Memory becomes resident by faults. There are none unless this thread lost the CPU. */
    faults = page_faults() - faults;
    *ceiling_bytes = out->resident_bytes.value + faults * rc_os_page_bytes();
    return restart_took_effect(out) ? RC_OK : RC_ERR_UNSUPPORTED;
}

rc_reading rc_os_resident_bytes(void)
{
    char text[128];
    int fd = descriptor(&statm_file);
    ssize_t count = fd < 0 ? -1 : pread(fd, text, sizeof text - 1, 0);
    if (count <= 0)
        return RC_UNKNOWN;
    text[count] = '\0';
    rc_reading pages = rc_procfs_number(rc_procfs_skip_words(text, 1));
    return pages.valid ? rc_known(pages.value * rc_os_page_bytes()) : RC_UNKNOWN;
}
