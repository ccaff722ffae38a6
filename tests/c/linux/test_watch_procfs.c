/* The guard's watch on made-up cgroups, and on a fork's page tables. */
#include "watches.h"

#include "guard/family.h"

#include <unistd.h>

static uint64_t room_under(const char *root)
{
    rc_watch_state state;
    start(0, root);
    assert_int_equal(rc_watch_look(RC_LOOK_EXACT, &state), RC_OK);
    rc_watch_stop();
    return state.bounds.limit_bytes - state.use_bytes;
}

static void auto_follows_the_tightest_level_and_not_its_file_cache(void **state)
{
    write_file(*state, "proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\n");
    assert_int_equal(room_under(*state), 6 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "proc/self/cgroup", "0::/job/task\n");
    write_file(*state, "proc/self/mountinfo",
               "30 1 0:26 / /v2 rw - cgroup2 cgroup2 rw\n"
               "31 1 0:27 / /v1 rw - cgroup cgroup rw,memory\n");
    write_file(*state, "v2/job/task/memory.max", "4294967296\n");
    write_file(*state, "v2/job/task/memory.current", "0\n");
    assert_int_equal(room_under(*state), 4 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "v2/job/memory.max", "3221225472\n");
    write_file(*state, "v2/job/memory.current", "3221225472\n");
    write_file(*state, "v2/job/memory.stat", "inactive_file 1073741824\nactive_file 1073741824\n");
    assert_int_equal(room_under(*state), 2 * RC_GIB - 256 * RC_MIB);

    write_file(*state, "proc/self/cgroup", "4:memory:/a/b\n0::/job/task\n");
    write_file(*state, "v1/a/memory.limit_in_bytes", "1073741824\n");
    write_file(*state, "v1/a/memory.usage_in_bytes", "1073741824\n");
    write_file(*state, "v1/a/memory.stat", "total_inactive_file 0\ntotal_active_file 536870912\n");
    assert_int_equal(room_under(*state), 256 * RC_MIB);
}

static void without_proc_there_is_nothing_to_follow(void **state)
{
    rc_watch_options options = {.root = *state, .on_breach = count_breach};
    assert_int_equal(rc_watch_start(&options), RC_ERR_UNSUPPORTED);
}

static void pages_that_a_fork_copies_count_and_shared_ones_do_not(void **state)
{
    (void)state;
    char *shared = take_memory(128 * RC_MIB);
    int turn[2];
    assert_int_equal(pipe(turn), 0);
    start(use() + 100 * RC_MIB, NULL);
    int pid = fork();
    if (pid == 0) {
        char byte;
        bool told = read(turn[0], &byte, 1) == 1;
        for (uint64_t at = 0; at < 128 * RC_MIB; at += 4096)
            shared[at]++;
        bool unwatched = rc_gate_admits(100 * RC_GIB, NULL);
        _exit(!(told && unwatched && read(turn[0], &byte, 1) == 1));
    }
    rc_os_sleep_ns(200000000);
    int before = breaches;
    assert_int_equal(write(turn[1], "x", 1), 1);
    bool seen = sees_breaches(1);
    assert_int_equal(write(turn[1], "x", 1), 1);
    assert_child_passed(pid);
    rc_watch_stop();
    give_memory(shared, 128 * RC_MIB);
    assert_int_equal(before, 0);
    assert_true(seen);
}

static void what_a_fork_inherits_is_no_growth(void **state)
{
    (void)state;
    void *memory = take_memory(64 * RC_MIB);
    int turn[2];
    assert_int_equal(pipe(turn), 0);
    int pid = fork();
    if (pid == 0)
        _exit(read(turn[0], &(char){0}, 1) != 1);
    rc_family family = {0};
    uint64_t bytes = rc_family_poll(&family, 0);
    size_t members = family.members.count;
    rc_family_forget(&family);
    assert_int_equal(write(turn[1], "x", 1), 1);
    assert_child_passed(pid);
    give_memory(memory, 64 * RC_MIB);
    assert_int_equal(members, 1);
    assert_in_range(bytes, 0, 16 * RC_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(auto_follows_the_tightest_level_and_not_its_file_cache),
        ROOTED(without_proc_there_is_nothing_to_follow),
        cmocka_unit_test(pages_that_a_fork_copies_count_and_shared_ones_do_not),
        cmocka_unit_test(what_a_fork_inherits_is_no_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
