/* The command: its output is whole, or it says that memory ran out. */
#include "famine.h"

#include "os/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int __real_main(int count, char **words); /* NOLINT: the linker sets the name */

static bool redirect(int stream, const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return fd >= 0 && dup2(fd, stream) == stream;
}

/* Runs in the test's folder, with its output in the files "out" and "err". */
static int call(void **state, char **words)
{
    int pid = fork();
    if (pid == 0) {
        if (chdir(*state) != 0 || !redirect(STDOUT_FILENO, "out") ||
            !redirect(STDERR_FILENO, "err"))
            _exit(99);
        int count = 0;
        while (words[count])
            count++;
        starve();
        _exit(__real_main(count, words));
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    feed();
    assert_true(WIFEXITED(status));
    assert_null(strstr(content_of(path_in(state, "err")), "Sanitizer"));
    assert_null(strstr(content_of(path_in(state, "err")), "runtime error"));
    return WEXITSTATUS(status);
}

#define CALL(state, ...) call(state, (char *[]){"reclaim", __VA_ARGS__, NULL})

static bool has(void **state, const char *name, const char *text)
{
    return strstr(content_of(path_in(state, name)), text) != NULL;
}

static bool confessed(void **state)
{
    bool told = has(state, "err", "out of memory") || has(state, "err", "allocate memory");
    assert_true(went_hungry() || !told);
    return told;
}

static void print_whole_or_fail(void **state, char *first, char *second)
{
    rc_buffer whole = {0};
    while (next_famine()) {
        int status = CALL(state, first, second);
        if (!whole.data)
            rc_buffer_add(&whole, content_of(path_in(state, "out")));
        assert_true(whole.length > 0 && (status == 0 || confessed(state)));
        assert_string_equal(content_of(path_in(state, "out")), status == 0 ? whole.data : "");
    }
    rc_buffer_free(&whole);
}

static void help_is_whole_or_not_printed(void **state)
{
    print_whole_or_fail(state, "help", "watch");
    print_whole_or_fail(state, "completion", "bash");
}

static void a_refusal_keeps_its_status_and_is_never_silent(void **state)
{
    while (next_famine()) {
        assert_int_equal(CALL(state, "watch", "--wrong"), 2);
        assert_true(has(state, "err", "no option --wrong. See reclaim watch --help.\n") ||
                    confessed(state));
    }
}

static void a_run_keeps_the_commands_status_and_leaves_whole_files(void **state)
{
    static const char old[] = "{\"format\": \"reclaim-summary\"}\n";
    while (next_famine()) {
        write_file(*state, "a.json", old);
        write_file(*state, "a.csv", "");
        int status = CALL(state, "run", "--interval=1h", "--log=a.csv", "--summary=a.json", "--",
                          "/bin/sh", "-c", "echo ran; exit 3");
        assert_int_equal(status, has(state, "out", "ran") ? 3 : 125);
        bool saved = has(state, "a.json", "\"exit\": 3,") && has(state, "a.json", "]\n}\n");
        assert_true(saved || has(state, "a.json", old));
        const char *log = content_of(path_in(state, "a.csv"));
        assert_true(!*log || log[strlen(log) - 1] == '\n');
        if (!confessed(state))
            assert_true(saved && has(state, "a.csv", "\ntree,") &&
                        has(state, "err", "sh exited with 3 after") &&
                        has(state, "err", "RAM    peak ") && has(state, "err", "samples\n"));
    }
}

static void a_watch_shows_a_whole_table_or_none(void **state)
{
    char pid[16];
    (void)snprintf(pid, sizeof pid, "%d", getpid());
    while (next_famine()) {
        if (CALL(state, "watch", pid, "--once", "--interval=1ms") == 0) {
            assert_true(has(state, "out", "PROCESS") && has(state, "out", "\ntest_starved ") &&
                        has(state, "out", pid) && has(state, "out", "test_starved --slow\n"));
        } else {
            assert_true(confessed(state));
            assert_string_equal(content_of(path_in(state, "out")), "");
        }
    }
}

static void the_manual_and_the_doctor_say_all_or_nothing(void **state)
{
    print_whole_or_fail(state, "manual", NULL);
    assert_int_equal(setenv("RECLAIM_PYTHON", "/bin/false", 1), 0);
    while (next_famine()) {
        if (CALL(state, "doctor") == 0)
            assert_true(has(state, "out", "RAM in use") && has(state, "out", "no Python here"));
        else
            assert_true(confessed(state) && !*content_of(path_in(state, "out")));
    }
}

int starve_slow_commands(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(a_watch_shows_a_whole_table_or_none),
        STARVED(the_manual_and_the_doctor_say_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int starve_command(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(help_is_whole_or_not_printed),
        STARVED(a_refusal_keeps_its_status_and_is_never_silent),
        STARVED(a_run_keeps_the_commands_status_and_leaves_whole_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
