#include "os/posix/witness.h"

#include "os/posix/signals.h"
#include "os/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    DIR *folder = opendir(rc_system_descriptors);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != spared && fd != dirfd(folder) &&
            !(only_inheritable && fcntl(fd, F_GETFD) & FD_CLOEXEC))
            close(fd);
    }
    closedir(folder);
}

/* `pkill reclaim` must not reach the witness, or it would look like a signal to the group. */
static void take_own_name(char *const *arguments)
{
    char *start = rc_system_rename(NAME);
    while (arguments[1])
        arguments++;
    size_t room = (size_t)(*arguments + strlen(*arguments) - start);
    if (*arguments > start) {
        memset(start, 0, room);
        (void)snprintf(start, room, "%s", NAME);
    }
}

static answer recall(int signal)
{
    sigset_t one = rc_signal_alone(signal);
    rc_signal taken;
    bool came = rc_system_take_signal(&one, (struct timespec){.tv_nsec = STRAGGLE_NS}, &taken);
    return (answer){signal, came ? taken.sender : -1};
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
            send(line, &recalled, sizeof recalled, rc_system_send_flags);
        }
    }
}

void rc_witness_start(pid_t command, char *const *arguments)
{
    int ends[2];
    if (rc_system_socket_pair(ends) != 0)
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
    return send(line, &question, sizeof question, rc_system_send_flags | MSG_DONTWAIT) > 0;
}

bool rc_witness_saw(const rc_signal *signal)
{
    answer given;
    while (recv(line, &given, sizeof given, MSG_DONTWAIT) > 0)
        continue; /* one that came too late */
    return ask(signal->number) &&
           poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, ANSWER_MS) > 0 &&
           recv(line, &given, sizeof given, 0) > 0 && given.signal == signal->number &&
           given.sender == signal->sender;
}

void rc_witness_stand_by(bool on)
{
    ask(on ? STAND_BY : STAND_DOWN);
}
