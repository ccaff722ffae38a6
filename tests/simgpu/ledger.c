/* How many bytes each process holds on each device. The table is a mapped file (SIMGPU_STATE,
 * else an anonymous one). A row counts only while its owner holds a lock on that row's byte,
 * so the kernel gives a process's memory back however it ends. */
#define _GNU_SOURCE
#include "sim.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TABLE_BYTE MAX_PROCS /* locked while the table is read or written */
#define TABLE_SIZE (MAX_PROCS * sizeof *table)

static size_t (*table)[MAX_GPUS];
static int fd, my_row;
static pid_t row_owner; /* differs from getpid() before the first charge and after a fork */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void die(const char *what)
{
    fprintf(stderr, "simgpu: SIMGPU_STATE: %s\n", what);
    _Exit(2);
}

static void hold(void) { pthread_mutex_lock(&mutex); }
static void release(void) { pthread_mutex_unlock(&mutex); }

static void open_table(void)
{
    const char *path = getenv("SIMGPU_STATE");
    struct stat st;
    fd = path && *path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                       : memfd_create("simgpu", MFD_CLOEXEC);
    if (fd < 0 || fstat(fd, &st))
        die(strerror(errno));
    if (st.st_size && (size_t)st.st_size != TABLE_SIZE)
        die("the file holds something else");
    if (ftruncate(fd, TABLE_SIZE))
        die(strerror(errno));
    table = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (table == MAP_FAILED)
        die(strerror(errno));
    pthread_atfork(hold, release, release);
}

static int lock_byte(int command, short type, int byte)
{
    struct flock lock = {.l_type = type, .l_start = byte, .l_len = 1};
    int result;
    while ((result = fcntl(fd, command, &lock)) && errno == EINTR) {
    }
    return result;
}

static void enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_table);
    hold();
    if (lock_byte(F_SETLKW, F_WRLCK, TABLE_BYTE))
        die(strerror(errno));
}

static void leave(void)
{
    lock_byte(F_SETLK, F_UNLCK, TABLE_BYTE);
    release();
}

static void claim_row(void)
{
    for (my_row = 0; lock_byte(F_SETLK, F_WRLCK, my_row);)
        if (++my_row == MAX_PROCS)
            die("too many processes");
    memset(table[my_row], 0, sizeof *table);
    row_owner = getpid();
}

static int list(int gpu, struct sim_holder *out)
{
    int count = 0;
    for (int row = 0; row < MAX_PROCS; row++) {
        if (!table[row][gpu])
            continue;
        struct flock lock = {.l_type = F_WRLCK, .l_start = row, .l_len = 1};
        if (row == my_row && row_owner == getpid())
            lock.l_pid = row_owner;
        else if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
            continue;
        out[count++] = (struct sim_holder){lock.l_pid, table[row][gpu]};
    }
    return count;
}

static size_t total(int gpu)
{
    struct sim_holder holders[MAX_PROCS];
    size_t sum = 0;
    for (int i = list(gpu, holders); i--;)
        sum += holders[i].bytes;
    return sum < sim_capacity() ? sum : sim_capacity();
}

int sim_charge(int gpu, size_t bytes)
{
    enter();
    if (row_owner != getpid())
        claim_row();
    int fits = bytes <= sim_capacity() - total(gpu);
    if (fits)
        table[my_row][gpu] += bytes;
    leave();
    return fits ? OK : E_MEMORY;
}

void sim_refund(int gpu, size_t bytes)
{
    enter();
    if (row_owner == getpid())
        table[my_row][gpu] -= bytes;
    leave();
}

size_t sim_used(int gpu)
{
    enter();
    size_t used = total(gpu);
    leave();
    return used;
}

int sim_holders(int gpu, struct sim_holder out[MAX_PROCS])
{
    enter();
    int count = list(gpu, out);
    leave();
    return count;
}
