#include "os/linux/witness.h"

#include "os/linux/signals.h"
#include "os/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "signal-witness"

enum {
    STAND_BY = -1, /* questions are these two, or a signal's number */
    STAND_DOWN = 0,
    STRAGGLE_NS = 20000000, /* a scheduler signals a job's processes one by one */
    ANSWER_MS = 2000,
    STAND_BY_MS = 200
};

typedef struct {
    int signal;
    pid_t sender; /* -1: the signal did not come */
} answer;

static pid_t witness;
static int line = -1;

void rc_close_descriptors(int spared, bool only_inheritable)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != spared && fd != dirfd(folder) &&
            !(only_inheritable && fcntl(fd, F_GETFD) == FD_CLOEXEC))
            close(fd);
    }
    closedir(folder);
}

/* `pkill reclaim` must not reach the witness, or it would look like a signal to the group. */
static void take_own_name(char *const *arguments)
{
    prctl(PR_SET_NAME, NAME);
    while (arguments[1])
        arguments++;
    char *start = program_invocation_name;
    size_t room = (size_t)(*arguments + strlen(*arguments) - start);
    if (*arguments > start) {
        memset(start, 0, room);
        (void)snprintf(start, room, "%s", NAME);
    }
}

static answer recall(int signal)
{
    sigset_t one = rc_signal_alone(signal);
    siginfo_t info;
    bool came = sigtimedwait(&one, &info, &(struct timespec){.tv_nsec = STRAGGLE_NS}) == signal;
    return (answer){signal, came ? info.si_pid : -1};
}

static void stand_by(pid_t monitor, pid_t command)
{
    rc_process_state state;
    while (poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, STAND_BY_MS) == 0)
        if (rc_os_process_look(command, &state) != RC_OK || !state.stopped)
            kill(monitor, SIGCONT);
}

static void serve(pid_t monitor, pid_t command)
{
    rc_close_descriptors(line, false);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    for (int question; recv(line, &question, sizeof question, 0) > 0;) {
        if (question == STAND_BY) {
            stand_by(monitor, command);
        } else if (question != STAND_DOWN) {
            answer recalled = recall(question);
            send(line, &recalled, sizeof recalled, MSG_NOSIGNAL);
        }
    }
}

void rc_witness_start(pid_t command, char *const *arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t monitor = getpid();
    witness = fork();
    line = ends[witness == 0];
    close(ends[witness != 0]);
    if (witness == 0) {
        take_own_name(arguments);
        serve(monitor, command);
        _exit(0);
    }
}

void rc_witness_stop(void)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    witness = 0;
}

bool rc_witness_is(pid_t pid, bool ended)
{
    bool same = witness > 0 && pid == witness;
    if (same && ended)
        witness = 0;
    return same;
}

static bool ask(int question)
{
    return send(line, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool rc_witness_saw(const siginfo_t *signal)
{
    answer given;
    while (recv(line, &given, sizeof given, MSG_DONTWAIT) > 0)
        continue; /* one that came too late */
    return ask(signal->si_signo) &&
           poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, ANSWER_MS) > 0 &&
           recv(line, &given, sizeof given, 0) > 0 && given.signal == signal->si_signo &&
           given.sender == signal->si_pid;
}

void rc_witness_stand_by(bool on)
{
    ask(on ? STAND_BY : STAND_DOWN);
}
