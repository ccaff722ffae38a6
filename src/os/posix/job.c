/* The command stays in our process group, so the terminal and the shell treat it as they would
 * without us. We block every signal, and take each in turn. */
#include "os/job.h"

#include "os/guard.h"
#include "os/posix/clock.h"
#include "os/posix/signals.h"
#include "os/posix/witness.h"
#include "os/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNALLED = 128 };

static sigset_t first_mask;
static int gate = -1; /* a socket at which our fork waits to start, and tells of a failed exec */
static bool has_strangers;  /* we were started with children, as in `reclaim run ... > >(tee)` */
static int command_stop;    /* the signal that the command is stopped by, or 0 */
static bool asked_to_stop;  /* we got a stop signal ourselves */
static bool keyboard_break; /* we got SIGINT from the terminal */

void rc_os_shelter(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY | O_CLOEXEC); /* takes the lowest free number */
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGPIPE);
    sigaddset(&ours, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &ours, &first_mask);
}

char **rc_os_own_arguments(char **given)
{
    return given;
}

/* For a script with no #! line. glibc's execvp() does this itself, and musl's doesn't. */
static void become_shell(char *const *arguments)
{
    static char *const start[] = {"sh", "-c", "exec \"$0\" \"$@\""};
    size_t count = 0;
    while (arguments[count])
        count++;
    char **words = (char **)calloc(RC_COUNT(start) + count + 1, sizeof *words);
    if (!words)
        return;
    memcpy((void *)words, (const void *)start, sizeof start);
    memcpy((void *)(words + RC_COUNT(start)), (const void *)arguments, count * sizeof *words);
    execv("/bin/sh", words);
    free((void *)words);
}

int rc_os_become(char *const *arguments)
{
    sigset_t ours;
    sigprocmask(SIG_SETMASK, &first_mask, &ours);
    execvp(arguments[0], arguments);
    int error = errno;
    if (error == ENOEXEC)
        become_shell(arguments);
    sigprocmask(SIG_SETMASK, &ours, NULL);
    return error;
}

static void silence(int last_stream)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0)
        return;
    for (int fd = 0; fd <= last_stream; fd++)
        dup2(nothing, fd);
    close(nothing);
}

int rc_os_ask(char *const *arguments)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pid_t pid = fork();
    if (pid == 0) {
        silence(STDERR_FILENO);
        rc_os_become(arguments);
        _exit(RC_JOB_NOT_FOUND);
    }
    int status;
    bool exited = pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : -1;
}

/* Starting */

bool rc_os_job_owns(int64_t pid)
{
    return !rc_witness_is((pid_t)pid, false) && (!has_strangers || rc_system_is_marked((pid_t)pid));
}

static int wait_at_gate(char *const *arguments, const struct sigaction *on_child)
{
    char go;
    if (recv(gate, &go, 1, 0) != 1)
        return RC_JOB_NOT_RUNNABLE;
    if (has_strangers)
        rc_system_mark_command();
    sigaction(SIGCHLD, on_child, NULL);
    int error = rc_os_become(arguments);
    send(gate, &error, sizeof error, rc_system_send_flags);
    return error == ENOENT ? RC_JOB_NOT_FOUND : RC_JOB_NOT_RUNNABLE;
}

int rc_os_job_prepare(rc_job *job, char *const *arguments)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct sigaction on_child; /* if it is ignored, no status can be had */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    has_strangers = rc_os_has_children();
    rc_system_adopt_orphans();
    int ends[2];
    if (rc_system_socket_pair(ends) != 0)
        return errno;
    pid_t pid = fork();
    int error = pid < 0 ? errno : 0;
    gate = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        _exit(wait_at_gate(arguments, &on_child));
    *job = (rc_job){.pid = pid};
    rc_system_keep_signals(&all);
    if (!error) {
        rc_witness_start(pid, arguments);
        rc_system_follow_command(pid);
    }
    return error;
}

int rc_os_job_start(rc_job *job)
{
    int error = 0;
    if (send(gate, "", 1, rc_system_send_flags) == 1 && recv(gate, &error, sizeof error, 0) <= 0)
        error = 0; /* exec closed the other end */
    close(gate);
    if (!error)
        rc_system_note_start();

    /* A reader sees the end of a pipe only when every writer has closed it. */
    rc_close_descriptors(-1, true);
    silence(STDOUT_FILENO);
    while (error && !job->ended)
        rc_os_job_wait(job, UINT64_MAX);
    return error;
}

void rc_os_job_cancel(rc_job *job)
{
    kill((pid_t)job->pid, SIGKILL);
    waitpid((pid_t)job->pid, NULL, 0);
    close(gate);
    rc_witness_stop();
}

/* Children that end */

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * RC_NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void reap(rc_job *job, pid_t pid)
{
    bool is_command = !job->ended && pid == job->pid;
    bool ours = is_command || (!rc_witness_is(pid, true) && rc_os_job_owns(pid));
    rc_process_state last;
    if (ours)
        job->peak_is_partial |= !is_command || rc_os_process_look(pid, &last) != RC_OK ||
                                last.may_have_had_child || rc_system_may_have_missed_memory();
    int status = 0;
    struct rusage usage = {0};
    uint64_t peak_bytes = 0;
    if (rc_system_reap(pid, &status, &usage, &peak_bytes) != pid || !ours)
        return;
    job->reaped++;
    job->cpu_ns += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
    job->peak_bytes = rc_max(job->peak_bytes, peak_bytes);
    if (is_command) {
        job->ended = true;
        job->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        job->status = job->signal ? SIGNALLED + job->signal : WEXITSTATUS(status);
        command_stop = 0;
    }
}

/* A child that has ended, which is left unreaped, or 0. */
static pid_t ended_child(void)
{
    siginfo_t child = {0};
    bool told = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    return told && child.si_code != CLD_STOPPED ? child.si_pid : 0; /* macOS has told of those */
}

static void attend_to_children(rc_job *job)
{
    for (pid_t pid; (pid = ended_child());)
        reap(job, pid);
    siginfo_t change = {0};
    if (!job->ended && waitid(P_PID, (id_t)job->pid, &change, WSTOPPED | WCONTINUED | WNOHANG) == 0)
        if (change.si_pid)
            command_stop = change.si_code == CLD_STOPPED ? change.si_status : 0;
}

/* Signals */

/* The shell waits for us to stop. A SIGSTOP from elsewhere is no affair of its. */
static void stop_with_command(const rc_job *job)
{
    bool stopped = command_stop && (command_stop != SIGSTOP || asked_to_stop);
    if (!stopped && !(job->ended && asked_to_stop))
        return;
    rc_witness_stand_by(!job->ended);
    rc_signal_suffer(stopped && command_stop != SIGSTOP ? command_stop : SIGTSTP);
    rc_witness_stand_by(false);
    command_stop = 0;
    asked_to_stop = false;
}

/* Returns whether it was sent to our whole group. */
static bool pass_on(const rc_job *job, const rc_signal *signal)
{
    pid_t command = (pid_t)job->pid;
    bool to_group = rc_witness_saw(signal) || signal->origin == RC_FROM_TERMINAL;
    pid_t group = getpgid(command);
    if (to_group && group == command && group != getpgrp()) /* it left, to lead its own group */
        kill(-group, signal->number);
    else if (!to_group || group != getpgrp())
        rc_system_send_signal(command, signal);
    return to_group;
}

static void take(rc_job *job, const rc_signal *signal)
{
    int number = signal->number;
    if (number == SIGCHLD) {
        attend_to_children(job);
    } else if (signal->origin != RC_FROM_OURSELVES && !rc_witness_is(signal->sender, false)) {
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
            asked_to_stop = number != SIGCONT;
        bool to_group = !job->ended && pass_on(job, signal);
        bool typed =
            signal->origin == RC_FROM_TERMINAL || (signal->origin == RC_FROM_UNKNOWN && to_group);
        keyboard_break |= number == SIGINT && typed;
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
            job->interrupted |= job->ended;
    }
    stop_with_command(job);
}

void rc_os_job_wait(rc_job *job, uint64_t until_ns)
{
    sigset_t all;
    sigfillset(&all);
    const rc_job before = *job;
    do {
        rc_signal signal;
        if (rc_system_take_signal(&all, rc_nap_until(until_ns), &signal))
            take(job, &signal);
    } while (rc_os_now_ns() < until_ns && job->ended == before.ended &&
             job->interrupted == before.interrupted);
}

rc_status rc_os_job_list(rc_array *pids)
{
    (void)pids;
    return RC_ERR_UNSUPPORTED;
}

const char *rc_os_job_cause(const rc_job *job)
{
    return job->signal ? strsignal(job->signal) : NULL;
}

bool rc_os_job_has_survivors(void)
{
    rc_witness_stop();
    return !has_strangers && rc_os_has_children();
}

void rc_os_job_finish(const rc_job *job)
{
    rc_witness_stop();
    /* If we lead the session, no shell is waiting. */
    if (job->signal == SIGINT && keyboard_break && getsid(0) != getpid())
        rc_signal_suffer(SIGINT);
}
