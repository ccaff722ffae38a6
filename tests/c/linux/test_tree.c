#include "support.h"

#include "meter/tree.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child takes one step for each byte that it is sent, and answers when it has. */
typedef struct {
    int pid;
    int orders[2];
    int answers[2];
    rc_tree tree;
} puppet;

static void report_and_wait(const puppet *self)
{
    char byte = 0;
    if (write(self->answers[1], &byte, 1) != 1 || read(self->orders[0], &byte, 1) != 1)
        _exit(0);
}

static void await(const puppet *child)
{
    char byte;
    assert_int_equal(read(child->answers[0], &byte, 1), 1);
}

static rc_tree_figures sample(puppet *child)
{
    rc_tree_sample(&child->tree);
    return rc_tree_add_up(&child->tree, RC_UNKNOWN);
}

static rc_tree_figures start(puppet *child, void (*script)(const puppet *))
{
    assert_int_equal(pipe(child->orders) | pipe(child->answers), 0);
    child->pid = fork();
    if (child->pid == 0) {
        close(child->orders[1]);
        report_and_wait(child);
        script(child);
        for (;;)
            report_and_wait(child);
    }
    await(child);
    assert_int_equal(rc_tree_start(&child->tree, child->pid, true), RC_OK);
    return sample(child);
}

static rc_tree_figures step(puppet *child)
{
    assert_int_equal(write(child->orders[1], "", 1), 1);
    await(child);
    return sample(child);
}

static void finish(puppet *child)
{
    for (int i = 0; i < 2; i++) {
        close(child->orders[i]);
        close(child->answers[i]);
    }
    assert_child_passed(child->pid);
    assert_int_equal(sample(child).processes, 0);
    rc_tree_free(&child->tree);
}

static void spike_twice(const puppet *self)
{
    spike(64 * RC_MIB);
    report_and_wait(self);
    spike(32 * RC_MIB);
}

static void a_spike_shows_unless_an_earlier_one_hides_it(void **state)
{
    (void)state;
    puppet child;
    uint64_t start_bytes = start(&child, spike_twice).bytes;
    rc_tree_figures first = step(&child);
    rc_tree_figures second = step(&child);
    finish(&child);
    assert_near(first.peak_bytes - start_bytes, 64 * RC_MIB, 8 * RC_MIB);
    assert_near(first.bytes, start_bytes, 8 * RC_MIB);
    assert_true(first.exact);
    assert_near(second.peak_bytes, start_bytes, 8 * RC_MIB);
    assert_false(second.exact);
}

static void fork_and_free(const puppet *self)
{
    (void)self;
    void *shared = take_memory(64 * RC_MIB);
    if (fork() == 0) {
        give_memory(shared, 64 * RC_MIB);
        return;
    }
    wait(NULL);
    _exit(0);
}

static void a_fork_that_frees_its_inheritance_had_no_spike(void **state)
{
    (void)state;
    puppet child;
    uint64_t start_bytes = start(&child, fork_and_free).bytes;
    rc_tree_figures figures = step(&child);
    finish(&child);
    assert_int_equal(figures.processes, 2);
    assert_near(figures.peak_bytes - start_bytes, 64 * RC_MIB, 16 * RC_MIB);
    assert_false(figures.exact);
}

static void *idle(void *unused)
{
    (void)unused;
    for (;;)
        pause();
    return NULL;
}

static void take_odd_name_and_threads(const puppet *self)
{
    (void)self;
    prctl(PR_SET_NAME, ") Z 1 (\n\xff");
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, idle, NULL);
}

static void threads_are_not_processes_and_names_are_any_bytes(void **state)
{
    (void)state;
    puppet child;
    start(&child, take_odd_name_and_threads);
    assert_int_equal(step(&child).processes, 1);
    const rc_process_state seen = rc_tree_find(&child.tree, child.pid)->process.state;
    finish(&child);
    assert_string_equal(seen.name, ") Z 1 (\n\xff");
    assert_int_equal(seen.parent, getpid());
}

static void a_reused_id_is_another_process(void **state)
{
    (void)state;
    puppet child;
    start(&child, report_and_wait);
    rc_process earlier = rc_os_process_follow(&rc_tree_find(&child.tree, child.pid)->process.state);
    earlier.state.start_ticks--;
    assert_int_equal(rc_os_process_end(&earlier, true), RC_ERR_GONE);
    assert_int_equal(rc_os_process_refresh(&earlier), RC_ERR_GONE);
    rc_os_process_let_go(&earlier);
    finish(&child);
}

static void fork_a_worker(const puppet *self)
{
    (void)self;
    if (fork() == 0)
        return;
    wait(NULL);
    _exit(0);
}

/* As where ids have wrapped around, or the newest is not told. */
static void a_scan_finds_what_a_probe_would(void **state)
{
    (void)state;
    puppet child;
    start(&child, fork_a_worker);
    child.tree.newest_pids[1] = rc_known(UINT32_MAX);
    assert_int_equal(step(&child).processes, 2);
    finish(&child);
}

static void spike_beside_a_brief_child(const puppet *self)
{
    (void)self;
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    spike(64 * RC_MIB);
}

static void a_child_that_came_and_went_unseen_leaves_the_peak_inexact(void **state)
{
    (void)state;
    puppet child;
    start(&child, spike_beside_a_brief_child);
    rc_tree_figures figures = step(&child);
    finish(&child);
    assert_int_equal(figures.processes, 1);
    assert_false(figures.exact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spike_shows_unless_an_earlier_one_hides_it),
        cmocka_unit_test(a_fork_that_frees_its_inheritance_had_no_spike),
        cmocka_unit_test(threads_are_not_processes_and_names_are_any_bytes),
        cmocka_unit_test(a_reused_id_is_another_process),
        cmocka_unit_test(a_scan_finds_what_a_probe_would),
        cmocka_unit_test(a_child_that_came_and_went_unseen_leaves_the_peak_inexact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
