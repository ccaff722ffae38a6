#include "os/guard.h"

#include "os/os.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t rc_os_block_bytes(void *block)
{
    return malloc_usable_size(block);
}

/* tcmalloc's and mimalloc's do. Where one has taken over, calloc is a second name for its own. */
bool rc_os_calloc_takes_memory(void)
{
    rc_os_function in_use = rc_os_library_symbol(RTLD_DEFAULT, "calloc");
    return in_use && (in_use == rc_os_library_symbol(RTLD_DEFAULT, "tc_calloc") ||
                      in_use == rc_os_library_symbol(RTLD_DEFAULT, "mi_calloc"));
}

uint64_t rc_os_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

void rc_os_nudge(uint64_t thread_id)
{
    /* Unlike pthread_kill(), this is safe on a thread that has ended. */
    syscall(SYS_tgkill, getpid(), (pid_t)thread_id, rc_os_nudge_signal);
}
