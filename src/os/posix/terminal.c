#include "os/terminal.h"

#include "os/posix/clock.h"
#include "os/posix/signals.h"
#include "os/posix/system.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static bool wants_screen;
static bool has_screen;
static bool has_keys;
static struct termios users_modes;

int rc_os_stream_write(rc_stream stream, const char *bytes, size_t count)
{
    while (count > 0) {
        ssize_t written = write((int)stream, bytes, count);
        if (written >= 0) {
            bytes += written;
            count -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = (int)stream, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

bool rc_os_stream_has_room(rc_file stream, int patience_ms)
{
    return poll(&(struct pollfd){.fd = stream.handle, .events = POLLOUT}, 1, patience_ms) != 0;
}

bool rc_os_has_screen(void)
{
    const char *kind = getenv("TERM");
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0 &&
           (foreground < 0 || foreground == getpgrp());
}

/* By its name: the locale itself is often not installed in a container. */
bool rc_os_shows_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < RC_COUNT(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
    }
    return false;
}

rc_screen_size rc_os_screen_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (rc_screen_size){size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24};
}

static void take_screen(void)
{
    has_screen = wants_screen && rc_os_has_screen();
    has_keys = has_screen && tcgetattr(STDIN_FILENO, &users_modes) == 0;
    if (has_keys) {
        struct termios ours = users_modes;
        ours.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        ours.c_cc[VMIN] = 1;
        ours.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &ours);
    }
    if (has_screen)
        rc_os_stream_write(RC_STANDARD_OUTPUT, RC_TAKE_SCREEN, strlen(RC_TAKE_SCREEN));
}

void rc_os_screen_begin(bool whole)
{
    static const int taken[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < RC_COUNT(taken); i++) {
        struct sigaction action;
        if (sigaction(taken[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, taken[i]); /* one that nohup ignores stays ignored */
    }
    rc_system_watch_signals(&set);
    wants_screen = whole;
    take_screen();
}

void rc_os_screen_end(void)
{
    if (has_screen)
        rc_os_stream_write(RC_STANDARD_OUTPUT, RC_GIVE_SCREEN, strlen(RC_GIVE_SCREEN));
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &users_modes);
    has_screen = has_keys = false;
}

static rc_screen_event take_signal(int signal)
{
    if (signal == SIGWINCH)
        return RC_SCREEN_REDRAW;
    if (signal != SIGTSTP && signal != SIGCONT)
        return RC_SCREEN_QUIT;
    if (signal == SIGTSTP) {
        rc_os_screen_end();
        rc_signal_suffer(SIGTSTP);
    }
    if (!has_screen)
        take_screen();
    return RC_SCREEN_REDRAW;
}

static rc_screen_event take_keys(void)
{
    char keys[64];
    ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    bool quit = count <= 0 || memchr(keys, 'q', (size_t)count) || memchr(keys, 'Q', (size_t)count);
    return quit ? RC_SCREEN_QUIT : RC_SCREEN_REDRAW;
}

rc_screen_event rc_os_screen_wait(uint64_t until_ns)
{
    int signal = 0;
    rc_waking cause = rc_system_await_screen(has_keys, rc_nap_until(until_ns), &signal);
    if (cause == RC_WOKE_NOT)
        return RC_SCREEN_TIME;
    if (cause == RC_WOKE_SIGNAL)
        return take_signal(signal);
    return cause == RC_WOKE_KEYS ? take_keys() : RC_SCREEN_QUIT;
}
