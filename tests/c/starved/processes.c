/* Children and trees: no process is left out in silence, or for good. */
#include "famine.h"
#include "watches.h"

#include "guard/family.h"
#include "meter/tree.h"

#include <unistd.h>

#define TAKEN_BYTES (32 * RC_MIB)

static int alive[2];
static int ready[2];

static int hold_memory(void *unused)
{
    (void)unused;
    char byte = 0;
    close(alive[1]);
    take_memory(TAKEN_BYTES);
    return write(ready[1], &byte, 1) != 1 || read(alive[0], &byte, 1) != 0;
}

static int hold_a_holder(void *unused)
{
    int pid = start_fork(hold_memory, unused);
    close(alive[1]);
    assert_child_passed(pid);
    return 0;
}

static int child;

/* A child, and a grandchild that holds memory. They end when the pipe closes. */
static int start_family(void **state)
{
    (void)state;
    char byte;
    if (pipe(alive) != 0 || pipe(ready) != 0)
        return -1;
    child = start_fork(hold_a_holder, NULL);
    return read(ready[0], &byte, 1) == 1 ? 0 : -1;
}

static int end_family(void **state)
{
    (void)state;
    close(alive[1]);
    assert_child_passed(child);
    return 0;
}

static void children_are_all_counted_or_the_call_fails(void **state)
{
    write_file(*state, "proc/1/stat", "1 (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0 0 9 0\n");
    write_file(*state, "proc/2/stat", "2 (b) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0 0 9 0\n");
    write_file(*state, "proc/1/smaps_rollup", "Pss_Anon: 8 kB\nPss_Shmem: 0 kB\n");
    write_file(*state, "proc/2/smaps_rollup", "Pss_Anon: 12 kB\nPss_Shmem: 0 kB\n");
    write_file(*state, "proc/1/status", "RssAnon: 16 kB\nRssShmem: 0 kB\n");
    while (next_famine()) {
        rc_os_children children;
        starve();
        if (fed_and_succeeded(rc_os_read_children(*state, 1, UINT64_MAX, &children)))
            assert_int_equal(children.count, 1);
        if (children.own_bytes.valid || !went_hungry())
            assert_known(children.own_bytes, 4 * RC_KIB);
    }
}

static void a_tree_finds_at_the_next_sample_whom_it_missed(void **state)
{
    (void)state;
    while (next_famine()) {
        rc_tree tree;
        starve();
        if (fed_and_succeeded(rc_tree_start(&tree, child, false))) {
            starve();
            rc_tree_search(&tree, false);
            feed();
            rc_tree_search(&tree, false);
            assert_int_equal(rc_tree_add_up(&tree, RC_UNKNOWN).processes, 2);
        }
        rc_tree_free(&tree);
    }
}

static void the_guard_finds_at_the_next_poll_whom_it_missed(void **state)
{
    (void)state;
    while (next_famine()) {
        rc_family family = {0};
        starve();
        rc_family_poll(&family, 0);
        feed();
        family.next_search_ns = 0;
        rc_family_poll(&family, 0);
        assert_int_equal(family.members.count, 2);
        rc_family_forget(&family);
    }
}

static void the_guard_remembers_children_that_it_cannot_read(void **state)
{
    (void)state;
    while (next_famine()) {
        rc_watch_state seen;
        start(use() + 64 * RC_GIB, NULL);
        assert_int_equal(rc_watch_look(RC_LOOK_EXACT, &seen), RC_OK);
        starve();
        rc_status status = rc_watch_look(RC_LOOK_EXACT, &seen);
        feed();
        rc_watch_stop(); /* or a file that its thread is reading would count as left open */
        assert_int_equal(status, RC_OK);
        assert_true(seen.children_bytes > TAKEN_BYTES / 2);
    }
}

int starve_processes(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(children_are_all_counted_or_the_call_fails),
        STARVED(a_tree_finds_at_the_next_sample_whom_it_missed),
        STARVED(the_guard_finds_at_the_next_poll_whom_it_missed),
        STARVED(the_guard_remembers_children_that_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, start_family, end_family);
}
