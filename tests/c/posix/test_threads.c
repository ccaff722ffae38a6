/* Our locks and threads, beside a program's forks and signals. */
#include "support.h"

#include "os/os.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static int channel[2]; /* from a thread to the test */

static void send_flag(bool flag)
{
    (void)!write(channel[1], &flag, sizeof flag);
}

static bool receive_flag(void)
{
    bool flag = false;
    assert_int_equal(read(channel[0], &flag, sizeof flag), sizeof flag);
    return flag;
}

static void *hold_a_lock(void *unused)
{
    rc_os_lock(RC_LOCK_METER);
    send_flag(true);
    usleep(100000);
    rc_os_unlock(RC_LOCK_METER);
    return unused;
}

static int take_the_lock(void *unused)
{
    (void)unused;
    alarm(10); /* in place of waiting for ever */
    rc_os_lock(RC_LOCK_METER);
    return 0;
}

static void a_fork_finds_a_lock_free_that_another_thread_held(void **state)
{
    (void)state;
    assert_int_equal(rc_os_thread_start(hold_a_lock), RC_OK);
    assert_true(receive_flag());
    assert_child_passed(start_fork(take_the_lock, NULL));
}

static bool blocks(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number) == 1;
}

static void *tell_of_the_mask(void *unused)
{
    send_flag(blocks(SIGINT) && blocks(SIGTERM) && blocks(SIGCHLD));
    return unused;
}

static void signals_go_to_the_programs_threads_and_not_to_ours(void **state)
{
    (void)state;
    assert_int_equal(rc_os_thread_start(tell_of_the_mask), RC_OK);
    assert_true(receive_flag());
    assert_false(blocks(SIGINT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_finds_a_lock_free_that_another_thread_held),
        cmocka_unit_test(signals_go_to_the_programs_threads_and_not_to_ours),
    };
    return pipe(channel) || cmocka_run_group_tests(tests, NULL, NULL);
}
