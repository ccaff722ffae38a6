/* The bytes that were copied to a device. They lie in a sparse file, at the offset that is their
 * address. It is never mapped, so it adds nothing to RSS, and its holes read as zeros. */
#define _GNU_SOURCE
#include "sim.h"
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int fd;

static void open_file(void) { fd = memfd_create("simgpu-contents", MFD_CLOEXEC); }

static int file(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_file);
    return fd;
}

int sim_write(void *device, const void *host, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file(), (char *)host + done, size - done, (off_t)device + (off_t)done);
        if (count <= 0)
            return E_MEMORY;
        done += (size_t)count;
    }
    return OK;
}

int sim_read(void *host, const void *device, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(file(), (char *)host + done, size - done, (off_t)device + (off_t)done);
        if (count < 0)
            return E_VALUE;
        if (count == 0) { /* past the highest address that was ever written */
            memset((char *)host + done, 0, size - done);
            break;
        }
        done += (size_t)count;
    }
    return OK;
}

void sim_erase(void *device, size_t size)
{
    fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)device, (off_t)size);
}

/* Holes stay holes, so copying what was only computed costs nothing. */
int sim_copy(void *to_device, const void *from_device, size_t size)
{
    char piece[16384];
    off_t from = (off_t)from_device, end = from + (off_t)size;
    if (to_device == from_device)
        return OK;
    sim_erase(to_device, size);
    int error = OK;
    for (off_t at = from; !error && (at = lseek(file(), at, SEEK_DATA)) >= 0 && at < end;) {
        size_t count = (size_t)(end - at) < sizeof piece ? (size_t)(end - at) : sizeof piece;
        if (!(error = sim_read(piece, (char *)from_device + (at - from), count)))
            error = sim_write((char *)to_device + (at - from), piece, count);
        at += (off_t)count;
    }
    return error;
}
