/* libproc and sysctl, answered from /proc. Linux's resident size stands in for the footprint. */
#include "os/files.h"
#include "os/linux/procfs.h"
#include "os/posix/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { PARENT = 4, FLAGS = 9, FAULTS = 10, CHILDREN_FAULTS = 11, TIMES = 14, START = 22 };
enum { VIRTUAL = 23, ENVIRONMENT_END = 51, FIELDS, FORKED = 0x40 };
enum { TICKS_PER_JIFFY = 240000, ARGUMENT_BYTES = 1 << 20 }; /* Apple silicon counts at 24 MHz */

sim_settings sim;

typedef struct {
    uint64_t fields[FIELDS];
    uint32_t status;
    char name[16];
} process;

/* Like the real calls, this allocates nothing. */
static bool read_text(int pid, const char *name, char *text, size_t room)
{
    (void)snprintf(text, room, "/proc/%d/%s", pid, name);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : read(fd, text, room - 1);
    close(fd);
    text[count > 0 ? count : 0] = '\0';
    errno = count > 0 ? 0 : ESRCH;
    return count > 0;
}

static bool look(int pid, process *out)
{
    enum { EXIT_SIGNAL = 38 };
    char text[2048];
    *out = (process){0};
    if (!read_text(pid, "stat", text, sizeof text))
        return false;
    const char *name = strchr(text, '(') + 1;
    char *rest = strrchr(text, ')');
    memcpy(out->name, name, rc_min((size_t)(rest - name), sizeof out->name - 1));
    out->status = rest[2] == 'Z' ? SZOMB : rest[2] == 'T' ? SSTOP : SRUN;
    rest += 3;
    for (int i = PARENT; i < FIELDS; i++)
        out->fields[i] = strtoull(rest, &rest, 10);
    errno = out->fields[EXIT_SIGNAL] == UINT64_MAX ? ESRCH : 0; /* a thread */
    return !errno;
}

static int fail(int error, int result)
{
    errno = error;
    return result;
}

static struct {
    pid_t pid;
    uint64_t footprint; /* at the last restart */
    uint64_t highest;   /* before it */
} restarted;

static void fill_footprints(int pid, struct rusage_info_v4 *out)
{
    char text[4096];
    read_text(pid, "status", text, sizeof text);
    uint64_t peak = rc_procfs_field(text, "VmHWM").value;
    bool ours = pid == restarted.pid;
    out->ri_phys_footprint = rc_procfs_field(text, "VmRSS").value;
    out->ri_lifetime_max_phys_footprint = rc_max(peak, ours ? restarted.highest : 0);
    out->ri_proc_exit_abstime = !peak; /* an ending process loses its counters before it is dead */
    bool unmoved = ours && peak == restarted.footprint && peak == out->ri_phys_footprint;
    out->ri_interval_max_phys_footprint = unmoved || sim.counter == SIM_KEEPS_NO_PEAK ? 0 : peak;
}

int proc_pid_rusage(int pid, int flavor, rusage_info_t *buffer)
{
    struct rusage_info_v4 *out = (void *)buffer;
    process found;
    if (!look(pid, &found))
        return -1;
    if (pid == sim.stranger || flavor != RUSAGE_INFO_V4)
        return fail(EPERM, -1);
    *out = (struct rusage_info_v4){
        .ri_user_time = found.fields[TIMES] * TICKS_PER_JIFFY,
        .ri_system_time = found.fields[TIMES + 1] * TICKS_PER_JIFFY,
        .ri_child_user_time = found.fields[TIMES + 2] * TICKS_PER_JIFFY,
        .ri_child_system_time = found.fields[TIMES + 3] * TICKS_PER_JIFFY,
        .ri_child_elapsed_abstime = found.fields[CHILDREN_FAULTS],
        .ri_proc_exit_abstime = found.status == SZOMB,
    };
    memcpy(out->ri_uuid, &found.fields[ENVIRONMENT_END], sizeof(uint64_t));
    struct rusage last = {0};
    if (found.status != SZOMB)
        fill_footprints(pid, out);
    else if (!syscall(SYS_waitid, P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, &last))
        out->ri_lifetime_max_phys_footprint = (uint64_t)last.ru_maxrss * RC_KIB;
    return 0;
}

int proc_reset_footprint_interval(pid_t pid)
{
    if (sim.counter != SIM_RESTARTS)
        return sim.counter == SIM_REFUSES ? fail(EINVAL, -1) : 0;
    struct rusage_info_v4 now = {0};
    fill_footprints(pid, &now);
    int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    bool written = write(fd, "5", 1) == 1;
    close(fd);
    restarted.pid = pid;
    restarted.footprint = now.ri_phys_footprint;
    restarted.highest = now.ri_lifetime_max_phys_footprint;
    return written ? 0 : -1;
}

/* Two regions: one of code, with pages that must not be counted, and one with all that is private.
 */
static bool fill_region(int pid, uint64_t address, struct proc_regioninfo *out)
{
    char text[4096];
    if (address >= 2 * RC_GIB || !read_text(pid, "smaps_rollup", text, sizeof text))
        return fail(EINVAL, false);
    bool is_code = address < RC_GIB;
    uint64_t bytes = is_code ? RC_GIB : rc_procfs_field(text, "Private_Dirty").value;
    *out = (struct proc_regioninfo){
        .pri_protection = is_code ? 0 : VM_PROT_WRITE,
        .pri_share_mode = SM_COW,
        .pri_private_pages_resident = (uint32_t)(bytes / vm_kernel_page_size),
        .pri_address = is_code ? 0 : RC_GIB,
        .pri_size = RC_GIB,
    };
    return true;
}

static void fill_folder(int pid, struct proc_vnodepathinfo *out)
{
    char link[40];
    (void)snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    *out = (struct proc_vnodepathinfo){0};
    (void)!readlink(link, out->pvi_cdir.vip_path, sizeof out->pvi_cdir.vip_path - 1);
}

int proc_pidinfo(int pid, int flavor, uint64_t argument, void *out, int bytes)
{
    process found;
    bool finds_zombies = argument && flavor <= PROC_PIDT_SHORTBSDINFO;
    if (!look(pid, &found) || (found.status == SZOMB && !finds_zombies))
        return fail(ESRCH, 0);
    if (pid == sim.stranger && flavor != PROC_PIDT_SHORTBSDINFO)
        return fail(EPERM, 0);
    uint32_t flags = found.fields[FLAGS] & FORKED ? 0 : PROC_FLAG_EXEC;
    uint32_t parent = (uint32_t)found.fields[PARENT];
    if (flavor == PROC_PIDTBSDINFO) {
        struct proc_bsdinfo *info = out;
        uint64_t start = found.fields[START];
        *info =
            (struct proc_bsdinfo){flags, found.status, parent, "", 1 + start / 100, start % 100};
        memcpy(info->pbi_comm, found.name, sizeof found.name);
    } else if (flavor == PROC_PIDT_SHORTBSDINFO) {
        struct proc_bsdshortinfo *info = out;
        uid_t user = geteuid() + (pid == sim.stranger);
        *info = (struct proc_bsdshortinfo){flags, found.status, parent, "", user};
        memcpy(info->pbsi_comm, found.name, sizeof found.name);
    } else if (flavor == PROC_PIDTASKINFO) {
        *(struct proc_taskinfo *)out =
            (struct proc_taskinfo){found.fields[VIRTUAL], (int32_t)found.fields[FAULTS]};
    } else if (flavor == PROC_PIDVNODEPATHINFO) {
        fill_folder(pid, out);
    } else if (!fill_region(pid, argument, out)) {
        return 0;
    }
    return bytes;
}

typedef struct {
    pid_t parent; /* or 0 */
    rc_buffer pids;
    pid_t after; /* only the ids above this, and up to `last` */
    pid_t last;
} listing;

static rc_status list_one(const char *name, void *context)
{
    listing *list = context;
    pid_t pid = (pid_t)strtol(name, NULL, 10);
    process found;
    if (pid > list->after && pid <= list->last &&
        (!list->parent || (look(pid, &found) && found.fields[PARENT] == (uint64_t)list->parent)))
        rc_buffer_append(&list->pids, &pid, sizeof pid);
    return RC_OK;
}

/* The newest come first, and the kernel's own 0 last. What doesn't fit is dropped. */
int proc_listpids(uint32_t kind, uint32_t argument, void *out, int bytes)
{
    listing list = {.parent = kind == PROC_PPID_ONLY ? (pid_t)argument : 0};
    for (size_t i = 0; !list.parent && i <= sim.extra_pids; i++)
        rc_buffer_append(&list.pids, &(pid_t){i ? INT32_MAX : 0}, sizeof(pid_t));
    rc_buffer text = {0};
    rc_procfs_read(&text, "/proc/loadavg");
    list.after = (pid_t)rc_procfs_number(rc_procfs_skip_words(text.data, 4)).value;
    list.last = INT32_MAX;
    rc_buffer_free(&text);
    rc_os_folder_list("/proc", list_one, &list); /* those from before ids wrapped around */
    list.last = list.after;
    list.after = 0;
    rc_os_folder_list("/proc", list_one, &list);
    size_t given = rc_min(list.pids.length, (size_t)bytes);
    for (size_t at = 0; at < given; at += sizeof(pid_t))
        memcpy((char *)out + at, list.pids.data + list.pids.length - at - sizeof(pid_t),
               sizeof(pid_t));
    rc_buffer_free(&list.pids);
    errno = 0;
    return (int)given;
}

static bool make_arguments(int pid, rc_buffer *out)
{
    static const char path[] = "/the/executable\0\0\0\0\0\0\0\0";
    static const char secrets[] = "\0\0\0ptr_munge=";
    rc_buffer text = {0};
    rc_procfs_read(&text, "/proc/%d/cmdline", pid);
    int count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += !text.data[i];
    rc_buffer_append(out, &count, sizeof count);
    rc_buffer_append(out, path, sizeof path);
    rc_buffer_append(out, rc_buffer_text(&text), text.length);
    rc_procfs_read(&text, "/proc/%d/environ", pid);
    rc_buffer_append(out, rc_buffer_text(&text), text.length);
    rc_buffer_append(out, secrets, sizeof secrets);
    rc_buffer_free(&text);
    return count > 0;
}

int sysctl(int *name, unsigned count, void *out, size_t *bytes, void *in, size_t in_bytes)
{
    rc_buffer block = {0};
    if (sim.arguments)
        rc_buffer_append(&block, sim.arguments, sim.argument_bytes);
    bool known = count == 3 && name[1] == KERN_PROCARGS2 && name[2] != sim.stranger &&
                 *bytes <= ARGUMENT_BYTES && (sim.arguments || make_arguments(name[2], &block));
    if (known) {
        memset(out, 'x', *bytes); /* no NUL lies past the end, by luck */
        *bytes = rc_min(*bytes, block.length);
        memcpy(out, rc_buffer_text(&block) + block.length - *bytes, *bytes);
    }
    rc_buffer_free(&block);
    return known ? 0 : fail(EINVAL, -1);
}

int sysctlbyname(const char *name, void *out, size_t *bytes, void *in, size_t in_bytes)
{
    if (strcmp(name, "hw.memsize") == 0 && *bytes == sizeof(uint64_t))
        *(uint64_t *)out = (uint64_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    else if (strcmp(name, "kern.argmax") == 0 && *bytes == sizeof(int))
        *(int *)out = ARGUMENT_BYTES;
    else if (strcmp(name, "sysctl.proc_translated") == 0 && sim.translated)
        *(int *)out = 1;
    else
        return fail(ENOENT, -1);
    return 0;
}

/* Linux tells only of the forks that a process has waited for, and of an exec by the new name. */

static struct kevent wish;
static process last_heard;

int kqueue(void)
{
    return open("/dev/null", O_RDONLY);
}

int kevent(int queue, const struct kevent *wishes, int wish_count, struct kevent *out, int room,
           const struct timespec *patience)
{
    process found;
    if (fcntl(queue, F_GETFD) < 0)
        return -1;
    if (wish_count > 0) {
        wish = *wishes;
        return look((pid_t)wish.ident, &last_heard) ? 0 : -1;
    }
    uint64_t until_ns = rc_os_now_ns() + rc_timespec_ns(*patience);
    uint32_t events = 0;
    do {
        if (!look((pid_t)wish.ident, &found))
            return 0;
        events |= found.fields[CHILDREN_FAULTS] ? NOTE_FORK : 0;
        events |= strcmp(found.name, last_heard.name) != 0 ? NOTE_EXEC : 0;
    } while (!(events &= wish.fflags) && rc_os_now_ns() < until_ns);
    if (wish.flags & EV_CLEAR)
        last_heard = found;
    if (events)
        *out = (struct kevent){wish.ident, EVFILT_PROC, 0, events};
    return events != 0;
}
