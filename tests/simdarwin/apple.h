/* What src/os/darwin uses of Apple's headers, for building it on Linux. It is put before each of
 * those files. Names and types are Apple's; layouts and numbers are not. */
#ifndef RC_TESTS_SIMDARWIN_APPLE_H
#define RC_TESTS_SIMDARWIN_APPLE_H

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* What a test may change. */
typedef struct {
    enum { SIM_RESTARTS, SIM_REFUSES, SIM_IGNORES, SIM_KEEPS_NO_PEAK } counter;
    bool translated; /* by Rosetta */
    bool compresses; /* every anonymous page */
    pid_t stranger;  /* another user's */
    int full_sync_error;
    size_t extra_pids;     /* listed beside the real ones */
    const char *arguments; /* in place of every process's own, unless NULL */
    size_t argument_bytes;
    const void *image; /* the one Mach-O library that is loaded, unless NULL */
    const char *image_path;
} sim_settings;

extern sim_settings sim;

/* libproc */

enum { RUSAGE_INFO_V4 = 4, PROC_ALL_PIDS = 1, PROC_PPID_ONLY = 6, PROC_FLAG_EXEC = 0x4000 };
enum { SRUN = 2, SSTOP = 4, SZOMB = 5, SM_COW = 1, SM_PRIVATE = 2 };
enum {
    PROC_PIDTBSDINFO,
    PROC_PIDT_SHORTBSDINFO,
    PROC_PIDTASKINFO,
    PROC_PIDREGIONINFO,
    PROC_PIDVNODEPATHINFO
};

typedef void *rusage_info_t;

struct rusage_info_v4 {
    uint8_t ri_uuid[16];
    uint64_t ri_user_time, ri_system_time, ri_child_user_time, ri_child_system_time;
    uint64_t ri_child_elapsed_abstime, ri_proc_exit_abstime;
    uint64_t ri_phys_footprint, ri_lifetime_max_phys_footprint, ri_interval_max_phys_footprint;
};

struct proc_bsdinfo {
    uint32_t pbi_flags, pbi_status, pbi_ppid;
    char pbi_comm[16];
    uint64_t pbi_start_tvsec, pbi_start_tvusec;
};

struct proc_bsdshortinfo {
    uint32_t pbsi_flags, pbsi_status, pbsi_ppid;
    char pbsi_comm[16];
    uid_t pbsi_uid;
};

struct proc_taskinfo {
    uint64_t pti_virtual_size;
    int32_t pti_faults;
};

struct proc_regioninfo {
    uint32_t pri_protection, pri_share_mode, pri_private_pages_resident, pri_pages_swapped_out;
    uint64_t pri_address, pri_size;
};

struct proc_vnodepathinfo {
    struct {
        char vip_path[1024];
    } pvi_cdir;
};

int proc_pid_rusage(int pid, int flavor, rusage_info_t *out);
int proc_pidinfo(int pid, int flavor, uint64_t argument, void *out, int bytes);
int proc_listpids(uint32_t kind, uint32_t argument, void *out, int bytes);
__attribute__((visibility("default"))) int proc_reset_footprint_interval(pid_t pid);

enum { CTL_KERN = 1, KERN_PROCARGS2 = 49 };
int sysctl(int *name, unsigned count, void *out, size_t *bytes, void *in, size_t in_bytes);
int sysctlbyname(const char *name, void *out, size_t *bytes, void *in, size_t in_bytes);

enum { EVFILT_PROC = -5, EV_ADD = 1, EV_CLEAR = 0x20 };
enum { NOTE_EXEC = 0x20000000, NOTE_FORK = 0x40000000 };

struct kevent {
    uintptr_t ident;
    int16_t filter;
    uint16_t flags;
    uint32_t fflags;
};

int kqueue(void);
int kevent(int queue, const struct kevent *wishes, int wish_count, struct kevent *out, int room,
           const struct timespec *patience);

/* Mach */

typedef int kern_return_t, vm_prot_t, cpu_type_t, cpu_subtype_t;
typedef unsigned mach_port_t, host_t, thread_t, *thread_act_array_t, mach_msg_type_number_t;
typedef uintptr_t vm_address_t, vm_size_t;
typedef void *thread_info_t, *host_info64_t, *vm_region_info_t;

enum { KERN_SUCCESS, KERN_INVALID_ADDRESS, VM_PROT_WRITE };
enum { THREAD_IDENTIFIER_INFO, HOST_VM_INFO64, VM_REGION_BASIC_INFO_64 };
enum { THREAD_IDENTIFIER_INFO_COUNT, HOST_VM_INFO64_COUNT, VM_REGION_BASIC_INFO_COUNT_64 };

typedef struct {
    uint32_t numer, denom;
} mach_timebase_info_data_t;

typedef struct {
    uint64_t thread_id;
} thread_identifier_info_data_t;

typedef struct {
    unsigned free_count, inactive_count;
} vm_statistics64_data_t;

typedef struct {
    vm_prot_t protection;
    bool shared;
} vm_region_basic_info_data_64_t;

/* Apple silicon's, whatever this machine's is. */
#define vm_kernel_page_size ((vm_size_t)16384)
#define mach_task_self() 1U
#define mach_host_self() 2U
#define mach_port_deallocate(task, port) ((void)(port))

kern_return_t mach_timebase_info(mach_timebase_info_data_t *out);
kern_return_t host_statistics64(host_t host, int flavor, host_info64_t out, unsigned *count);
kern_return_t task_threads(mach_port_t task, thread_act_array_t *out, unsigned *count);
kern_return_t thread_info(thread_t thread, int flavor, thread_info_t out, unsigned *count);
kern_return_t vm_deallocate(mach_port_t task, vm_address_t start, vm_size_t bytes);
kern_return_t vm_region_64(mach_port_t task, vm_address_t *start, vm_size_t *bytes, int flavor,
                           vm_region_info_t out, unsigned *count, mach_port_t *object);

/* The C library */

enum { F_FULLFSYNC = 9000, F_RDADVISE, F_GETNOSIGPIPE, F_SETNOSIGPIPE, COPYFILE_ACL };
enum {
    MINCORE_INCORE = 1,
    MINCORE_REFERENCED = 2,
    MINCORE_MODIFIED = 4,
    MINCORE_PAGED_OUT = 0x20,
    MINCORE_ANONYMOUS = 0x80
};

struct radvisory {
    off_t ra_offset;
    int ra_count;
};

typedef struct {
    size_t size_in_use;
} malloc_statistics_t;

struct mach_header;
struct mach_header_64;

#define CLOCK_UPTIME_RAW CLOCK_MONOTONIC
#define SO_NOSIGPIPE SO_KEEPALIVE /* which does nothing here */
#define st_mtimespec st_mtim
#define section(name) unused /* ELF has no such names */
#define fcntl sim_fcntl
#define mincore sim_mincore
#define pthread_kill sim_pthread_kill

int fcntl(int fd, int command, ...);
int mincore(const void *start, size_t bytes, char *out);
int pthread_kill(pthread_t thread, int signal);
int pthread_threadid_np(void *thread, uint64_t *out);
pthread_t pthread_from_mach_thread_np(thread_t thread);
int pthread_cond_timedwait_relative_np(pthread_cond_t *condition, pthread_mutex_t *lock,
                                       const struct timespec *patience);
int fcopyfile(int from, int to, void *state, int flags);
size_t malloc_size(void *block);
size_t malloc_zone_pressure_relief(void *zone, size_t goal);
void malloc_zone_statistics(void *zone, malloc_statistics_t *out);
char ***_NSGetArgv(void);
int _NSGetExecutablePath(char *out, uint32_t *room);
uint32_t _dyld_image_count(void);
const struct mach_header *_dyld_get_image_header(uint32_t index);
const char *_dyld_get_image_name(uint32_t index);
intptr_t _dyld_get_image_vmaddr_slide(uint32_t index);
uint8_t *getsectiondata(const struct mach_header_64 *header, const char *segment, const char *name,
                        unsigned long *bytes);

#endif
