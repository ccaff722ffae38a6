/* The command stays in our process group, so the terminal and the shell treat it as they would
 * without us. We block every signal, and take each in turn. */
#include "os/job.h"

#include "os/linux/process_files.h"
#include "os/linux/signals.h"
#include "os/linux/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NS_PER_SECOND = 1000000000, NOT_RUNNABLE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

static sigset_t first_mask;
static int gate = -1;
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

int rc_os_become(char *const *arguments)
{
    sigset_t ours;
    sigprocmask(SIG_SETMASK, &first_mask, &ours);
    execvp(arguments[0], arguments);
    int error = errno;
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
        _exit(NOT_FOUND);
    }
    int status;
    bool exited = pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : -1;
}

rc_status rc_os_own_path(rc_buffer *out)
{
    return rc_procfs_read_link(out, "/proc/self/exe");
}

/* Starting */

/* Orphans of strangers come to us as well. The command's are told from them by an inherited limit
 * that has had no effect since Linux 2.4. */
static void mark_as_ours(void)
{
    struct rlimit locks;
    if (getrlimit(RLIMIT_LOCKS, &locks) == 0 && locks.rlim_cur-- > 0)
        setrlimit(RLIMIT_LOCKS, &locks);
}

bool rc_os_job_owns(int64_t pid)
{
    struct rlimit ours;
    struct rlimit its;
    if (rc_witness_is((pid_t)pid, false))
        return false;
    return !has_strangers ||
           (getrlimit(RLIMIT_LOCKS, &ours) == 0 &&
            prlimit((pid_t)pid, RLIMIT_LOCKS, NULL, &its) == 0 && its.rlim_cur < ours.rlim_cur);
}

static int wait_at_gate(char *const *arguments, const struct sigaction *on_child)
{
    char go;
    if (recv(gate, &go, 1, 0) != 1)
        return NOT_RUNNABLE;
    if (has_strangers)
        mark_as_ours();
    sigaction(SIGCHLD, on_child, NULL);
    int error = rc_os_become(arguments);
    send(gate, &error, sizeof error, MSG_NOSIGNAL);
    return error == ENOENT ? NOT_FOUND : NOT_RUNNABLE;
}

int rc_os_job_prepare(rc_job *job, char *const *arguments)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct sigaction on_child; /* if it is ignored, no status can be had */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    has_strangers = rc_procfs_has_children();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    pid_t pid = fork();
    int error = pid < 0 ? errno : 0;
    gate = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        _exit(wait_at_gate(arguments, &on_child));
    *job = (rc_job){.pid = pid};
    if (!error)
        rc_witness_start(pid, arguments);
    return error;
}

int rc_os_job_start(rc_job *job)
{
    int error = 0;
    if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && recv(gate, &error, sizeof error, 0) <= 0)
        error = 0; /* exec closed the other end */
    close(gate);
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
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void reap(rc_job *job, pid_t pid)
{
    bool is_command = !job->ended && pid == job->pid;
    bool ours = is_command || (!rc_witness_is(pid, true) && rc_os_job_owns(pid));
    rc_process_state last;
    if (ours)
        job->had_company |=
            !is_command || rc_os_process_look(pid, &last) != RC_OK || last.may_have_had_child;
    int status = 0;
    struct rusage usage = {0};
    if (wait4(pid, &status, 0, &usage) != pid || !ours)
        return;
    job->reaped++;
    job->cpu_ns += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
    job->peak_bytes = rc_max(job->peak_bytes, (uint64_t)usage.ru_maxrss * RC_KIB);
    if (is_command) {
        job->ended = true;
        job->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        job->status = job->signal ? SIGNALLED + job->signal : WEXITSTATUS(status);
        command_stop = 0;
    }
}

static void attend_to_children(rc_job *job)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || !child.si_pid)
            break;
        reap(job, child.si_pid);
    }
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

static bool is_from_terminal(const siginfo_t *signal)
{
    /* A hang-up goes to the session's leader alone, with a SIGCONT. */
    int number = signal->si_signo;
    return signal->si_code == SI_KERNEL &&
           (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH);
}

static bool is_our_own(const siginfo_t *signal)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGXCPU;
    return signal->si_pid == getpid() || rc_witness_is(signal->si_pid, false);
}

static void pass_on(const rc_job *job, const siginfo_t *signal)
{
    pid_t command = (pid_t)job->pid;
    bool to_group = rc_witness_saw(signal) || is_from_terminal(signal);
    pid_t group = getpgid(command);
    if (to_group && group == getpgrp())
        return;
    if (to_group && group == command) /* it left our group, to lead its own */
        kill(-group, signal->si_signo);
    else if (signal->si_code == SI_QUEUE)
        sigqueue(command, signal->si_signo, signal->si_value);
    else
        kill(command, signal->si_signo);
}

static void take(rc_job *job, const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (number == SIGCHLD) {
        attend_to_children(job);
    } else if (!is_our_own(signal)) {
        keyboard_break |= number == SIGINT && is_from_terminal(signal);
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
            asked_to_stop = number != SIGCONT;
        if (!job->ended)
            pass_on(job, signal);
        else if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
            job->interrupted = true;
    }
    stop_with_command(job);
}

void rc_os_job_wait(rc_job *job, uint64_t until_ns)
{
    sigset_t all;
    sigfillset(&all);
    const rc_job before = *job;
    do {
        struct timespec nap = rc_nap_until(until_ns);
        siginfo_t signal;
        if (sigtimedwait(&all, &signal, &nap) > 0)
            take(job, &signal);
    } while (rc_os_now_ns() < until_ns && job->ended == before.ended &&
             job->interrupted == before.interrupted);
}

bool rc_os_job_has_survivors(void)
{
    rc_witness_stop();
    return !has_strangers && rc_procfs_has_children();
}

void rc_os_job_finish(const rc_job *job)
{
    rc_witness_stop();
    /* If we lead the session, no shell is waiting. */
    if (job->signal == SIGINT && keyboard_break && getsid(0) != getpid())
        rc_signal_suffer(SIGINT);
}
