/* Runs a command with the system calls denied that strict containers and services deny. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DENY(call)                                                                                 \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

int main(int count, char **arguments)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        DENY(copy_file_range),
        DENY(fadvise64),
        DENY(fallocate),
        DENY(kcmp),
        DENY(memfd_create),
        DENY(mincore),
        DENY(pidfd_open),
        DENY(pidfd_send_signal),
        DENY(prctl),
        DENY(ptrace),
        DENY(renameat2),
        DENY(sync_file_range),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): that is its purpose */
        execvp(arguments[1], arguments + 1);
    perror("deny");
    return 1;
}
