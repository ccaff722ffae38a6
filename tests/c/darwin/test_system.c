/* What the system tells of real processes, threads and pages. */
#include "support.h"

#include "os/guard.h"
#include "os/os.h"
#include "os/processes.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES (64 * RC_MIB)
#define SLACK_BYTES (12 * RC_MIB)

static int ready[2];

static int stay(void)
{
    alarm(120);
    if (write(ready[1], "", 1) != 1)
        return 1;
    for (;;)
        pause();
}

static rc_process start_child(int (*body)(void *), void *argument)
{
    assert_int_equal(pipe(ready), 0);
    int pid = start_fork(body, argument);
    close(ready[1]);
    char byte;
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    rc_process_state state;
    assert_int_equal(rc_os_process_look(pid, &state), RC_OK);
    return rc_os_process_follow(&state);
}

static void end_child(rc_process *child)
{
    pid_t pid = (pid_t)child->state.pid;
    assert_int_equal(rc_os_process_end(child, true), RC_OK);
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT), 0);
    assert_int_equal(rc_os_process_refresh(child), RC_OK);
    assert_true(child->state.ended);
    assert_false(rc_os_held_bytes(pid).valid);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_int_equal(rc_os_process_refresh(child), RC_ERR_GONE);
    assert_int_equal(rc_os_process_end(child, true), RC_ERR_GONE);
}

static int read_all_and_write_half(void *inherited)
{
    volatile char *block = inherited;
    for (size_t at = 0; at < BLOCK_BYTES; at += rc_os_page_bytes())
        if (block[at] == 0 && at < BLOCK_BYTES / 2)
            block[at] = 1;
    return stay();
}

static void a_fork_adds_only_the_pages_that_it_copied(void **state)
{
    (void)state;
    void *block = take_memory(BLOCK_BYTES);
    rc_process child = start_child(read_all_and_write_half, block);
    assert_true(child.state.forked);
    rc_os_children children;
    assert_int_equal(rc_os_read_children("", getpid(), UINT64_MAX, &children), RC_OK);
    assert_int_equal(children.count, 1);
    assert_true(children.own_bytes.valid);
    assert_near(children.own_bytes.value, BLOCK_BYTES / 2, SLACK_BYTES);
    uint64_t others_bytes[RC_PAGES_KINDS];
    assert_int_equal(rc_os_process_walk(&child, others_bytes), RC_OK);
    assert_near(others_bytes[RC_PAGES_SHARED], BLOCK_BYTES / 2, SLACK_BYTES);

    assert_int_equal(rc_os_read_children("", getpid(), 1, &children), RC_OK);
    assert_false(children.own_bytes.valid); /* there was no time for the walk */
    end_child(&child);
    give_memory(block, BLOCK_BYTES);
}

static const char *own_path;

static int start_again(void *unused)
{
    (void)unused;
    char *path = realpath(own_path, NULL);
    if (path && chdir("/") == 0 && dup2(ready[1], STDOUT_FILENO) >= 0)
        execve(path, (char *[]){"again", "", "two words", NULL}, (char *[]){"RANK=3", NULL});
    free(path);
    return 1;
}

static void a_program_shows_how_it_was_started(void **state)
{
    (void)state;
    static const char arguments[] = "again\0\0two words";
    rc_process child = start_child(start_again, NULL);
    int64_t pid = child.state.pid;
    assert_false(child.state.forked);
    assert_int_equal(child.state.parent, getpid());
    assert_string_equal(child.state.name, "test_system");
    assert_true(rc_os_process_is_users(pid));
    rc_buffer text = {0};
    assert_int_equal(rc_os_process_arguments(pid, &text), RC_OK);
    assert_int_equal(text.length, sizeof arguments);
    assert_memory_equal(text.data, arguments, sizeof arguments);
    assert_int_equal(rc_os_process_environment(pid, &text), RC_OK);
    assert_string_equal(text.data, "RANK=3");
    assert_int_equal(rc_os_process_folder(pid, &text), RC_OK);
    assert_string_equal(text.data, "/");
    end_child(&child);
    assert_int_equal(rc_os_process_arguments(pid, &text), RC_ERR_GONE);
    rc_buffer_free(&text);
}

static void an_id_that_is_too_large_is_nobodys(void **state)
{
    (void)state;
    int64_t pid = ((int64_t)1 << 32) + getpid();
    assert_int_equal(rc_os_process_look(pid, &(rc_process_state){0}), RC_ERR_GONE);
    assert_int_equal(rc_os_process_arguments(pid, &(rc_buffer){0}), RC_ERR_GONE);
}

static _Atomic uint64_t nudged_thread;

static void note_thread(int signal)
{
    (void)signal;
    nudged_thread = rc_os_thread_id(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

static void *nudge_and_ring(void *thread_id)
{
    rc_os_nudge(*(uint64_t *)thread_id);
    rc_os_ring(RC_BELL_GUARD);
    return NULL;
}

static void a_nudge_and_a_bell_reach_their_thread(void **state)
{
    (void)state;
    assert_false(rc_os_nap_ns(RC_BELL_GUARD, 1000));
    sigaction(rc_os_nudge_signal, &(struct sigaction){.sa_handler = note_thread}, NULL);
    uint64_t own_id = rc_os_thread_id();
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, nudge_and_ring, &own_id), 0);
    assert_true(rc_os_nap_ns(RC_BELL_GUARD, 100000000000));
    pthread_join(other, NULL);
    while (!nudged_thread)
        rc_os_sleep_ns(1000000);
    assert_int_equal(nudged_thread, own_id);
    assert_false(rc_os_nap_ns(RC_BELL_GUARD, 1000));
}

static void written_pages_are_listed_and_resident(void **state)
{
    (void)state;
    size_t page_bytes = rc_os_page_bytes();
    char *block = mmap(NULL, 3 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    block[page_bytes] = 1;
    rc_os_pages *reader;
    bool resident[3];
    assert_int_equal(rc_os_pages_open(&reader), RC_OK);
    assert_int_equal(rc_os_pages_read(reader, (uintptr_t)block / page_bytes, 3, resident), RC_OK);
    assert_true(!resident[0] && resident[1] && !resident[2]);
    rc_os_pages_close(reader);

    rc_array list = {0};
    assert_int_equal(rc_os_list_writable(&list), RC_OK);
    const rc_os_range *ranges = list.items;
    size_t found = 0;
    for (size_t i = 0; i < list.count; i++) {
        found += ranges[i].start <= (uintptr_t)block && (uintptr_t)block < ranges[i].end;
        assert_false(ranges[i].start <= (uintptr_t)stay && (uintptr_t)stay < ranges[i].end);
    }
    assert_int_equal(found, 1);
    rc_array_free(&list);
    munmap(block, 3 * page_bytes);
}

int main(int count, char **arguments)
{
    own_path = arguments[0];
    ready[1] = STDOUT_FILENO;
    if (count > 1)
        return stay();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_adds_only_the_pages_that_it_copied),
        cmocka_unit_test(a_program_shows_how_it_was_started),
        cmocka_unit_test(an_id_that_is_too_large_is_nobodys),
        cmocka_unit_test(a_nudge_and_a_bell_reach_their_thread),
        cmocka_unit_test(written_pages_are_listed_and_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
