/* Mach, dyld and the rest of libSystem, by way of their nearest kin on Linux. */
#include "os/files.h"
#include "os/linux/procfs.h"
#include "os/posix/clock.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

kern_return_t mach_timebase_info(mach_timebase_info_data_t *out)
{
    *out = sim.translated ? (mach_timebase_info_data_t){1, 1} : (mach_timebase_info_data_t){125, 3};
    return KERN_SUCCESS;
}

kern_return_t host_statistics64(host_t host, int flavor, host_info64_t out, unsigned *count)
{
    rc_buffer text = {0};
    rc_procfs_read(&text, "/proc/meminfo");
    uint64_t pages = rc_procfs_field(text.data, "MemAvailable").value / vm_kernel_page_size;
    *(vm_statistics64_data_t *)out =
        (vm_statistics64_data_t){(unsigned)(pages / 4), (unsigned)(pages - pages / 4)};
    rc_buffer_free(&text);
    return KERN_SUCCESS;
}

/* Threads. The id of each also serves as its port and its pthread_t. */

static rc_status add_thread(const char *name, void *threads)
{
    rc_buffer_append(threads, &(thread_t){(thread_t)strtol(name, NULL, 10)}, sizeof(thread_t));
    return RC_OK;
}

kern_return_t task_threads(mach_port_t task, thread_act_array_t *out, unsigned *count)
{
    rc_buffer threads = {0};
    rc_os_folder_list("/proc/self/task", add_thread, &threads);
    *out = (void *)threads.data;
    *count = (unsigned)(threads.length / sizeof **out);
    return KERN_SUCCESS;
}

kern_return_t vm_deallocate(mach_port_t task, vm_address_t start, vm_size_t bytes)
{
    free((void *)start);
    return KERN_SUCCESS;
}

kern_return_t thread_info(thread_t thread, int flavor, thread_info_t out, unsigned *count)
{
    ((thread_identifier_info_data_t *)out)->thread_id = thread;
    return KERN_SUCCESS;
}

int pthread_threadid_np(void *thread, uint64_t *out)
{
    *out = (uint64_t)gettid();
    return 0;
}

pthread_t pthread_from_mach_thread_np(thread_t thread)
{
    return thread;
}

int pthread_kill(pthread_t thread, int signal)
{
    return tgkill(getpid(), (pid_t)thread, signal) == 0 ? 0 : errno;
}

int pthread_cond_timedwait_relative_np(pthread_cond_t *condition, pthread_mutex_t *lock,
                                       const struct timespec *patience)
{
    struct timespec until = rc_timespec(rc_clock_ns(CLOCK_REALTIME) + rc_timespec_ns(*patience));
    return pthread_cond_timedwait(condition, lock, &until);
}

/* Memory */

kern_return_t vm_region_64(mach_port_t task, vm_address_t *start, vm_size_t *bytes, int flavor,
                           vm_region_info_t out, unsigned *count, mach_port_t *object)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    vm_address_t first = 0;
    vm_address_t end = 0;
    char rights[5];
    while (end <= *start && fscanf(maps, "%lx-%lx %4s%*[^\n]", &first, &end, rights) == 3)
        continue;
    (void)fclose(maps);
    if (end <= *start)
        return KERN_INVALID_ADDRESS;
    *start = first;
    *bytes = end - first;
    *(vm_region_basic_info_data_64_t *)out =
        (vm_region_basic_info_data_64_t){rights[1] == 'w' ? VM_PROT_WRITE : 0, rights[3] == 's'};
    return KERN_SUCCESS;
}

/* A file's page that this process has not used is shown as cached. */
int mincore(const void *start, size_t bytes, char *out)
{
    enum { PRESENT = 63, FILES = 61 };
    uint64_t entries[RC_OS_MOST_PAGES];
    size_t count = bytes / rc_os_page_bytes();
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    ssize_t got = pread(fd, entries, count * sizeof *entries,
                        (off_t)((uintptr_t)start / rc_os_page_bytes() * sizeof *entries));
    close(fd);
    int held = sim.compresses ? MINCORE_PAGED_OUT : MINCORE_INCORE;
    for (size_t i = 0; got > 0 && i < count; i++) {
        bool present = entries[i] >> PRESENT;
        out[i] = (char)(entries[i] >> FILES & 1 ? MINCORE_INCORE | MINCORE_REFERENCED
                                                : MINCORE_ANONYMOUS | (present ? held : 0));
    }
    return got < 0 ? -1 : 0;
}

size_t malloc_size(void *block)
{
    return malloc_usable_size(block);
}

size_t malloc_zone_pressure_relief(void *zone, size_t goal)
{
    return (size_t)malloc_trim(0);
}

void malloc_zone_statistics(void *zone, malloc_statistics_t *out)
{
    struct mallinfo2 info = mallinfo2();
    out->size_in_use = info.uordblks + info.hblkhd;
}

/* Files */

int fcntl(int fd, int command, ...)
{
    static struct sigaction loud;
    va_list values;
    va_start(values, command);
    long argument = va_arg(values, long);
    va_end(values);
    if (command == F_FULLFSYNC && sim.full_sync_error) {
        errno = sim.full_sync_error;
        return -1;
    }
    if (command == F_FULLFSYNC)
        return fsync(fd);
    if (command == F_SETNOSIGPIPE && (int)argument)
        return sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &loud);
    if (command == F_SETNOSIGPIPE)
        return sigaction(SIGPIPE, &loud, NULL);
    return command > F_FULLFSYNC ? 0 : (int)syscall(SYS_fcntl, fd, command, argument);
}

int fcopyfile(int from, int to, void *state, int flags)
{
    errno = ENOTSUP;
    return -1;
}

/* The program */

char ***_NSGetArgv(void)
{
    static char **arguments = &program_invocation_name;
    return &arguments;
}

int _NSGetExecutablePath(char *out, uint32_t *room)
{
    (void)snprintf(out, *room, "/proc/self/exe"); /* the real one may be a link, too */
    return 0;
}

uint32_t _dyld_image_count(void)
{
    return sim.image != NULL;
}

const struct mach_header *_dyld_get_image_header(uint32_t index)
{
    return sim.image;
}

const char *_dyld_get_image_name(uint32_t index)
{
    return sim.image_path;
}

intptr_t _dyld_get_image_vmaddr_slide(uint32_t index)
{
    return (intptr_t)sim.image; /* a library is linked for address 0 */
}

uint8_t *getsectiondata(const struct mach_header_64 *header, const char *segment, const char *name,
                        unsigned long *bytes)
{
    return NULL;
}
