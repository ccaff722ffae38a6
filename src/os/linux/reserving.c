/* Memory that this process has asked for, whether or not it has touched it. */
#include "os/guard.h"

#include "os/linux/procfs.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TEXT_BYTES = 8192 }; /* the line follows the list of groups, which may be long */

static _Atomic rc_os_mapping_gate mapping_gate;

rc_reading rc_os_reserved_bytes(void)
{
    int fd = rc_procfs_open_own("status", O_RDONLY);
    if (fd < 0)
        return RC_UNKNOWN;
    char text[TEXT_BYTES];
    ssize_t count = read(fd, text, sizeof text - 1);
    close(fd);
    text[count > 0 ? count : 0] = '\0';
    return rc_procfs_field(text, "VmData");
}

static void *gated_mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    bool is_new_ram = (flags & MAP_ANONYMOUS) && !(flags & MAP_FIXED) && (protection & PROT_WRITE);
    if (is_new_ram && !mapping_gate(bytes)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    return mmap(hint, bytes, protection, flags, fd, offset);
}

void rc_os_gate_mappings(const char *library, rc_os_mapping_gate gate)
{
    if (gate)
        mapping_gate = gate;
    rc_os_redirect_import(library, "mmap", (rc_os_function)(gate ? gated_mmap : mmap));
}
